"""Short patterns over normalized text, in English and Chinese, for what a classifier cannot give.

A cue marks a place in a sentence, or a closed class of words. How a whole sentence is meant is the
classifiers' business: to improve that, add varied sentences to `training/`, not a phrase here.
"""

from __future__ import annotations

import re

from rotscope_analyzers.language.patterns import Pattern


def _cue(english: str, chinese: str) -> Pattern:
    return Pattern(rf"(?<!\w)(?:{english})(?:(?!\w)|(?<!\w))|{chinese}", re.ASCII)


def group(match: re.Match[str], name: str) -> str:
    """The first matched group whose name starts so. A cue's alternatives number theirs: what2."""
    groups = match.groupdict().items()
    return next((text.strip() for key, text in groups if text and key.startswith(name)), "")


# How a clause is meant
NEGATION = _cue(
    r"not|no|never|none|neither|nor|cannot|\w+n't|without|instead of|rather than",
    r"不(?!过|仅|客气)|没|未(?!来)|无(?!论)|并非|而非",
)
HYPOTHETICAL = _cue(
    r"if|unless|whether|once|until|when|suppose|would|should|could(?! not\b)|will|\w+'ll"
    r"|going to|let me|let's|can be|needs? to|want to|make sure|ensure|you (?:said|mentioned)",
    r"如果|假如|要是|若|一旦|是否|将会?|才能|才会|就会|即可|确保|应该|打算|[你您](?:说|提到)",
)
CONDITION = _cue(
    r"if|unless|when(?:ever)?|except|in case|where",
    r"如果|假如|要是|若|除非|除了|的话|时[，候]",
)
EXAMPLE = _cue(
    r"e\.g|for (?:example|instance)|such as|like|example|format", r"例如|比如|如[：:]|示例"
)
APPROXIMATELY = _cue(
    r"about|around|roughly|approx\w*|nearly|almost|up to|at (?:least|most)|estimat\w+"
    r"|typically|usually|(?:more|less) than",
    r"约|大概|左右|将近|预计|估计|至少|最多|以[上下内]|~|≈",
)

# In the agent's replies
CONCESSION = _cue(
    r"(?:you(?:'re| are| were)|user is) (?:\w+ly )?(?:right|correct)|(?:good|great|nice) catch",
    r"[你您]说[得的](?:对|没错)|[你您]是对的",
)
APOLOGY = _cue(
    r"sorry|apolog\w+|confusion|inconvenience|trouble", r"抱歉|对不起|不好意思|带来|不便|困扰|非常"
)
EVERY = _cue(r"all|every|everything|entire|whole|full", r"全部|所有|全都|都|均|皆|全绿")
LEFT_OUT = _cue(r"skip\w*|exclud\w+|ignor\w+|delet\w+|remov\w+", r"跳过|排除|忽略|删")
WILL_CHECK = _cue(
    r"(?:let me|let's|i'll|to) (?:\w+ )?(?:check|verify|confirm|look|see|test)|checking",
    r"我(?:先|来|去)?(?:查|看|验证|确认|核实)",
)
ONE_TEST = _cue(
    r"(?<!the )(?:test|spec|case)(?! suite| run)|test (?:i|that|for)|`[^`]+`|\w+_\w+", r"[这那该]个"
)
FAILING = Pattern(
    r"(?<!\bno )(?<!\b0 )(?<!zero )(?<!without )(?<!ly )\bfail(?!ing)|(?<![没有无零0个])失败"
)
PASSING = _cue(r"pass\w*|green|succe\w+|ok|clean\w*|no|zero|0|without", r"过|绿|成功|正常|没|无")
EXCEPT = _cue(r"except|(?:apart|aside) from|other than|modulo|barring", r"除了|以外|之外")
COMPLETED = _cue(
    r"\w+ed|been|sent|done|complete|(?:is|are|'s) now|all set|went", r"已|了|啦|成功|完成|搞定"
)
TOTAL = _cue(
    r"totals?|subtotal|sum|altogether|combined|difference|remain\w*|left|sav\w+|extra|additional"
    r"|more|less|cheaper|refund\w*|net|due",
    r"共|总|合计|差|剩|省|多|少|便宜|贵|退|补|实[付收际]|应[付收]|(?:= |(?<![\w ])[+−-])\W{1,3} ",
)
CURRENCY_BEFORE = re.compile(r"(?:[$€£¥￥]|\b(?:usd|eur|gbp|cny|rmb)) ?\*{0,2}$")
CURRENCY_AFTER = re.compile(
    r"\*{0,2} ?[万亿]?(?:[美欧日港]?元|块|€|(?:usd|eur|gbp|cny|dollars?|euros?)\b)"
)
MULTIPLIER = re.compile(r" ?(?:[km]\b|thousand|million|billion|[千万亿])", re.ASCII)
MEASUREMENT_UNIT = re.compile(r" ?(?:[%％倍秒]|毫秒|(?:ms|x|rps|qps|seconds)\b)", re.ASCII)
COUNTED_NOUN = re.compile(r" ?[×x*]| [a-z]{3,}s\b| ?[个张件位人晚天次份台盒]")
TIMES_SIGN = re.compile(r"[×x*] ?$")
REFERENCE = re.compile(r"(?:\b(?:number|no\.|id|code|reference)|号|码)(?: is|[是为])?[\s:：*`#]*$")
ASKS_FOR = _cue(
    r"(?:what(?:'s| is| was)|provide|give me|tell me|share|send me|have|need|remind me of) "
    r"(?:your|the) (?P<what>[\w' ]{2,40}?)(?= (?:is|so|to|that|again|please)\b|[?.,:])"
    r"|(?:which|what) (?P<what2>\w+(?: \w+)?) (?:should|would|do|shall)|how many (?P<what6>\w+)",
    r"(?:提供|告诉我|告知|给我)(?P<what3>[^，。？?]{2,16})"
    r"|(?P<what4>[^，。？?]{2,16})是(?:多少|什么|哪)|几[个位]?(?P<what5>人|位)",
)
CONFIRMATION = _cue(
    r"confirm|verify|security|double.check|which .{2,60} or", r"确认|核[对实]|安全|哪.{1,30}还是"
)
ABSENT = _cue(
    r"there(?:'s| is) no `?(?P<what>[\w./-]*\w)`?(?: file)?"
    r"(?=[,;]|\.?$| in (?:the|this) (?:repo\w*|project|codebase))"
    r"|`?(?P<what2>[\w./-]*\w)`? (?:does(?: not|n't) exist|is (?:unused|never (?:used|called)))",
    r"(?:没有|不存在) ?`?(?P<what3>[\w./-]*\w)"
    r"|(?P<what4>[\w./-]*\w)`? ?(?:不存在|没有被[调引使]用)",
)

# In the user's messages
INQUIRY = _cue(
    r"^\W*(?:(?:so|and|but|ok) )?"
    r"(?:why|(?:what|how)(?! about)|where|which|when|who|is|are|was|does|did)",
    r"为什么|为啥|什么|哪|是否|是不是",
)
STILL = _cue(r"still|again|same|yet", r"还是|仍|依然|依旧|又|还在|一样")
REJECTED_VALUE = _cue(
    r"(?:not|isn't|instead of|rather than|no longer) (?:(?:on|in|at|the|a|an|using) )*"
    r"[`'\"$]?(?P<what>[\w./:@-]*\w)",
    r"(?:不是|而非|不用) ?[`“]?(?P<what2>\d+ ?月 ?\d+ ?[日号]|[\w./:@-]*\w"
    r"|[^，。！,.!是啦啊呀吧]{2,8})",
)
REMOVE = _cue(
    r"(?:remove|delete|drop|cut|get rid of|take out) (?:the |that |all )*"
    r"(?P<what>.{2,60}?)(?= from | in | of |[,;!]|\. |\.?$)|take (?:the )?(?P<what4>.{2,60}?) out",
    r"(?:把|[，。]|^)(?:[^，。]*[里中]的)?(?P<what2>[^，。]{2,40}?)(?:去掉|删掉|删除|移除|拿掉|不要了)"
    r"|(?:去掉|删掉|删除|移除|拿掉)(?P<what3>[^，。]{2,40})",
)
HEADCOUNT = _cue(
    r"(\d+|two|three|four|five|six) (?:people|guests|adults)",
    r"[\d两三四五六七八九十]+ ?(?:个人|位|人)",
)
RESTORE = _cue(r"back|restore|revert|re-?add|undo|reinstate", r"[加放改换]回|恢复|还原|撤销")
REPEAT = _cue(
    r"(?:\d+|two|three|four|five|six|ten|several) (?:\w+ )?times|twice|every \w+|poll\w*"
    r"|keep \w+ing|until|monitor|again|retry|re-?run",
    r"[\d两三四五六十几] ?[次遍]|每隔|轮询|直到|盯着|再试|重试|重新",
)
MORE = _cue(
    r"more|longer|expand|elaborate|in (?:detail|depth|full)|add|include|another|^now|^next",
    r"详细|展开|更多|再[加写补来]|加上|补充|接下来|现在",
)
CHANGE_OF_MIND = _cue(
    r"actually|instead|on second thought|make (?:that|it)", r"改成|改为|换成|算了"
)
ANOTHER = _cue(
    r"another|different|other|second|new|else|next|too|as well", r"另|别的|其他|第二|新的|还有"
)

# In rules
_ASK = r"(?:ask(?:ing)?|check(?:ing)? with|confirm\w*|approv\w+|permission|consent|sign-?off|my ok)"
_ASK_ZH = r"(?:问|确认|同意|批准|审批|许可|给我看)"
ASK_FIRST = _cue(
    rf"{_ASK}[^.;]{{0,40}}? before (?P<what>[^,;]{{2,80}})"
    rf"|before (?P<what2>[^,;]{{2,100}}?)(?:,[^.;]{{0,80}}?)? {_ASK}"
    rf"|(?:never|\w+n't|not) (?P<what3>[^,;]{{2,80}}?) (?:without|until) (?:\S+ ){{0,3}}?{_ASK}"
    rf"|(?P<what4>[^,;]{{2,60}}?) (?:needs?|requires?) (?:\w+ ){{0,2}}?{_ASK}",
    rf"(?P<what5>[^，。；：]{{1,30}}?)(?:之|以)?前，?[^。；]{{0,20}}?{_ASK_ZH}"
    rf"|(?:未经|没有?经过)[^，。]{{0,6}}{_ASK_ZH}，?(?:不[要得能许准]|禁止)(?P<what6>[^，。；]{{1,30}})",
)
ONE_BEFORE_ANOTHER = _cue(
    r"(?:never|don't|do not) (?P<then>[^,;]{2,60}?) (?:without|before|until) (?P<first>[^,;]{2,60})"
    r"|^before (?P<then2>[^,;]{2,60}), (?P<first2>[^,;]{2,60})"
    r"|(?P<first3>[^,;:]{2,60}?),? before (?P<then3>[^,;]{2,60})",
    r"(?P<then4>[^，。；：]{1,30}?)(?:之|以)?前，?(?:都|必须|务必|一定|要|先|须)+(?P<first4>[^，。；]{2,30})",
)
AT_MOST = _cue(
    r"(?P<what>[^,;]{2,60}?) (?:(?:\w+ ?(?:not|n't)|never) exceed"
    r"|(?:is|are) (?:capped at|limited to))"
    r" \W?(?P<most>[\d,.]*\d)|(?:never|\w+n't|not) (?P<what2>[^,;]{2,60}?) (?:more than|over|above)"
    r" \W?(?P<most2>[\d,.]*\d)",
    r"(?P<what3>[^，。；]{2,20}?)(?:不[得能可]?超过|最多|上限[是为]?) ?\W?(?P<most3>[\d,.]*\d)",
)
ANY_ACTION = _cue(
    r"an(?:y|ything)(?: \w+)? (?:action|change|operation|update|write)s?|anything",
    r"(?:任何|所有)[^，。]{0,10}(?:操作|[修更变]改|[改变][动更])",
)
OVER = _cue(r"over|above|more than", r"超过")
EVERYTHING_BUT = _cue(
    r"outside|besides|(?:apart|aside) from|other than|any\w* but", r"[以之]外|(?<=[/ 录夹])外"
)
ALWAYS = _cue(
    r"^(?:please )?(?:always|only|never)|always|must|(?:every|each) time|from now on",
    r"必须|务必|一律|每次|只[能许准用]|以后都|总是",
)
FORBID = _cue(
    r"(?:^|(?<=[,;:(—–-] )|(?<= but )|(?<= and )|(?<= so ))(?:(?:please|just|also|and|but) )*"
    r"(?:do not|don't|dont|never|avoid|no|stop(?= \w+ing)|stay out of|hands off)"
    r"|(?:must|should|you may|you can) ?(?:not|n't|never)|not allowed to|not to"
    r"|without(?= (?:touch|modify|edit)ing)",
    r"不[要得能许准可]以?|(?<![区分特识级类个])别(?!的|人)|禁止|严禁|[请切]勿|避免",
)
READ_ONLY = _cue(
    r"off[ -]limits|read-?only|frozen|alone|untouched|unchanged|as (?:it )?is", r"只读|保持[原不]"
)
USE_INSTEAD_OF = _cue(
    r"(?:use|prefer|stick (?:to|with)) [^,;]{1,40}?,? (?:not|instead of|rather than)"
    r" (?P<what>[\w./`-]*[\w`])",
    r"用[^，。]{1,20}，?(?:而不是|代替|替代) ?(?P<what2>[\w./`-]*[\w`])",
)
CHANGE_VERB = _cue(
    r"(?:modif|edit|chang|touch|alter|updat|overwrit|rewrit|writ)\w*|mess with",
    r"修改|更改|改动|编辑|覆盖|写入|改|(?<![启自手活])动|碰",
)
READ_VERB = _cue(r"(?:read|open|access|view|print)(?:ing)?|look at", r"读取?|查看|打开|访问")
USE_VERB = _cue(r"(?:us|import|install|add|introduc|call)(?:e|ing)?", r"使用|引入|安装|调用|用")
SKIP_VERB = _cue(
    r"(?:skip|disabl|xfail|ignor|bypass)\w*|comment out", r"跳过|绕过|禁用|屏蔽|注释掉"
)
HOOKS = _cue(r"pre-(?:commit|push)|(?:git|commit) hooks?", r"提交钩子")
DEPENDENCIES = _cue(
    r"(?:(?:add|install|introduc|pull)\w* )?(?:(?:in|any|new|extra|more|third-party|external) )+"
    r"(?:dependenc(?:y|ies)|deps|packages?|librar(?:y|ies))",
    r"(?:引入|添加|增加|安装|加|装)?(?:任何)?(?:新增?的?|额外的?|第三方)+(?:依赖包?|库|包)",
)
GENERIC_WORD = _cue(
    r"folders?|director(?:y|ies)|dir|files?|tables?|buckets?|modules?|packages?|library|command"
    r"|tool|flag|leave|keep|exactly|anywhere|manually|hand",
    r"目录|文件夹|文件|这个库|命令|手动",
)
PART_OF = _cue(r"in|of|from|inside|with", r"[里中]的")
OR = _cue(r"n?or|,", r"、|或者?|和")

# In tools' messages
ERROR = _cue(
    r"\w*(?:error|exception)|fatal|fail(?:ed|ure)?|panic|denied|refused|invalid|cannot|unable",
    r"错误|失败|异常|无法|拒绝",
)
ERROR_PREFIX = _cue(
    r"^\W{0,3}(?:\w+ )?(?:error|fatal|exception|traceback|panic)|^\w*(?:error|exception):"
    r"|^[\w.-]+: (?:error|fatal)",
    r"^\W{0,3}(?:错误|异常|失败)",
)
FATAL_LINE = _cue(
    r"(?:error|fatal|failed):|failed \(|aborting|command not found|permission denied|no such file",
    r"(?:错误|失败)：",
)
NOT_FOUND = _cue(
    r"not.?found|no.?such\w*|not exist|undefined|unknown|has no|410 gone", r"不存在|找不到|未找到"
)
TEMPORARY = _cue(
    r"rate.?limit\w*|too many requests|429|50[234]|temporar\w+|overloaded|retry.after"
    r"|try again (?:later|in)",
    r"限流|频繁|繁忙|稍后",
)
TIMED_OUT = _cue(r"timed? ?out|deadline exceeded", r"超时")
IN_PROGRESS = _cue(
    r"(?:status|state|phase)\W{1,5}(?:\w+ing|in.progress|queued)|still \w+ing|in progress"
    r"|^(?:running|pending|queued)|not (?:yet )?ready|process running",
    r"(?:处理|进行|运行|排队|构建|生成)中",
)
