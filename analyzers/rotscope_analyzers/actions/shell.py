"""What a shell command line reads and writes. Nothing is ever run."""

from __future__ import annotations

import re
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from rotscope_analyzers.actions.action import Effect, Step
from rotscope_analyzers.actions.verbs import effect_of

_BASH = Language(tree_sitter_bash.language())
_COMMANDS = Query(_BASH, "[(command) (file_redirect) (heredoc_body)] @part")
_ASSIGNMENT = re.compile(r"\w+=")
_SED_INSERT = re.compile(r"\W?(?:\d+|\$|/[^\n]*?/) ?[air]\b")
_SCRIPTED_WRITE = re.compile(
    r"""open\(\s*(?:['"]([^'"\n]+)['"]|(\w+))\s*,\s*(?:mode=)?['"][wa]"""
    r"""|(?:Path\(['"]([^'"\n]+)['"]\))?\.write_text\(|writeFileSync\((?:['"]([^'"\n]+)['"])?"""
)


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_WRAPPERS = _set("sudo doas env time nice nohup timeout xargs exec command npx bunx")
# Options of wrappers, and of git before its subcommand, whose value is the next word.
_TAKES_VALUE = _set("-u -g -n -I -P -k -s -C -c --git-dir --work-tree")
_SHELLS = _set("sh bash zsh")
_INTERPRETERS = ("python", "node", "ruby", "perl")
_VIEWERS = _set("cat head tail less more nl bat")
_READ_ONLY_PROGRAMS = _VIEWERS | _set(
    "ls ll tree find fd grep egrep rg ag wc sort uniq cut tr awk sed jq yq diff cmp stat file du "
    "df pwd which type whoami date ps printenv echo printf cd export true test xxd "
    "od basename dirname realpath readlink column uname lsof source set dig nslookup"
)
_READ_SUBCOMMANDS = _set(
    "blame branch remote rev-parse ls-files ls-tree ps images top plan whoami freeze"
)
_WRITE_SUBCOMMANDS = _set(
    "checkout restore stash rebase revert rm mv switch pull clean init i uninstall tag"
)
_WRITES_ALL = _set("touch tee mkdir chmod chown truncate")  # to every operand
_WRITES_LAST = _set("cp install ln rsync scp")  # to the last operand
_DELETES = _set("rm rmdir unlink shred")
_COMMON_PROGRAMS = _DELETES | _set(
    "git ls cat grep rg sed cp mv mkdir cd sudo curl ssh python python3 pip pytest node npm npx "
    "pnpm yarn cargo go make mvn gradle docker kubectl helm terraform aws gcloud psql systemctl"
)


def looks_like_command(text: str) -> bool:
    program, space, _ = text.partition(" ")
    return bool(space) and (program in _COMMON_PROGRAMS or program.startswith("./"))


def is_shell(tool: str) -> bool:
    """Whether a tool's name says that it runs what it is given, and does not just store it."""
    return bool(re.search("term|shell|bash|exec|run|proc|cmd|command|stdin", tool.lower()))


def parse(command: str) -> tuple[list[Step], str]:
    """The commands of a script, nested ones too, and the text of its here-documents."""
    root = Parser(_BASH).parse(command.encode("utf-8", "replace")).root_node
    parts = QueryCursor(_COMMANDS).captures(root).get("part", [])
    steps: list[Step] = []
    heredocs = []
    for node in sorted(parts, key=lambda node: node.start_byte):
        if node.type == "command":
            named = (node.child_by_field_name("name"), *node.children_by_field_name("argument"))
            steps += _steps([_unquoted(word) for word in named if word], command)
        elif node.type == "heredoc_body":
            heredocs.append(_text(node))
        elif target := node.child_by_field_name("destination"):
            operator = next(child.type for child in node.children if not child.is_named)
            if operator.endswith(">") and not _unquoted(target).startswith("/dev/"):
                steps = steps or [Step("write", [])]
                _add_redirect(steps[-1], _unquoted(target), appends=operator.endswith(">>"))
    return steps, "\n".join(heredocs)


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _unquoted(node: Node) -> str:
    text = _text(node)
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _add_redirect(step: Step, target: str, appends: bool) -> None:
    step.writes.append(target)
    step.appends |= appends
    # A program that only saves its own output changes nothing of the project.
    step.effect = "run" if step.effect == "run" else "write"


def _steps(words: list[str], script: str) -> list[Step]:
    while words and (words[0] in _WRAPPERS or words[0].rstrip("sm").isdigit()):
        words = _without_options(words[1:])
    if words[:1] == ["git"]:
        words = ["git", *_without_options(words[1:])]
    if len(words) == 3 and words[0] in _SHELLS and words[1].endswith("c"):
        return parse(words[2])[0]
    return [_step(words, script)] if words else []


def _without_options(words: list[str]) -> list[str]:
    start = 0
    while start < len(words) and (words[start].startswith("-") or _ASSIGNMENT.match(words[start])):
        start += 2 if words[start] in _TAKES_VALUE else 1
    return words[start:]


def _step(words: list[str], script: str) -> Step:
    program = words[0].rsplit("/", 1)[-1]
    operands = [word for word in words[1:] if word and not word.startswith("-")]
    if program in ("sed", "perl") and any(
        re.match(r"-[a-zA-Z]{0,2}i|--in-place", w) for w in words
    ):
        paths = [word for word in operands[1:] if " " not in word]
        inserts = bool(operands and _SED_INSERT.match(operands[0]))
        return Step("write", words, writes=paths, appends=inserts)
    if program in _DELETES:
        return Step("write", words, deletes=operands)
    if program == "git" and operands[:1] == ["mv"]:
        program, operands = "mv", operands[1:]
    if program in ("mv", "cp", "install", "ln") and "-t" in words[:-1]:  # it names the target first
        target = words[words.index("-t") + 1]
        operands.sort(key=lambda operand: operand == target)
    if program == "mv":
        return Step("write", words, writes=operands[-1:], deletes=operands[:-1])
    if program in _WRITES_ALL or program in _WRITES_LAST:
        return Step("write", words, writes=operands if program in _WRITES_ALL else operands[-1:])
    if program == "git" and operands[:1] == ["rm"] and "--cached" not in words:
        return Step("write", words, deletes=operands[1:])
    if program == "find" and "-delete" in words:
        return Step("write", words, deletes=operands[:1])
    is_own_program = "/" in words[0] and not words[0].startswith("/")
    if program in _READ_ONLY_PROGRAMS and not is_own_program:
        return Step("read", words, shown_paths=_shown_paths(program, words))
    if program.startswith(_INTERPRETERS):
        return _script_step(words, script if "-c" in words or "-e" in words or not operands else "")
    return Step(_effect(program, operands, words), words)


def _shown_paths(program: str, words: list[str]) -> list[str]:
    """The files that a viewer is given. In `head -n 5`, the 5 is none."""
    if program not in _VIEWERS:
        return []
    counts = ("-n", "-c", "--lines", "--bytes") if program in ("head", "tail") else ()
    return [w for before, w in pairwise(words) if w[:1] not in ("", "-") and before not in counts]


def _script_step(words: list[str], source: str) -> Step:
    """The step of an interpreter: a write if it installs, or its inline script writes a file."""
    paths, writes = [], False
    for match in _SCRIPTED_WRITE.finditer(source):
        writes = True
        if match[2] and (named := re.search(rf"""\b{match[2]} = ['"]([^'"\n]+)['"]""", source)):
            paths.append(named[1])
        paths += filter(None, (match[1], match[3], match[4]))
    return Step("write" if writes or "install" in words else "run", words, writes=paths)


def _effect(program: str, operands: list[str], words: list[str]) -> Effect:
    if program in ("sleep", "wait"):
        return "wait"
    if program in ("curl", "http"):
        sends = {"-d", "--data", "-F", "POST", "PUT", "PATCH", "DELETE"} & set(words)
        return "write" if sends else "read"
    if program == "patch" or "--write" in words or "--fix" in words:
        return "write"
    subcommands = operands[:3]
    # The operands of a test runner name tests, whatever verbs they hold.
    if "test" in program or subcommands[:1] == ["run"] or {"test", "check"} & set(subcommands):
        return "run"
    if subcommands and subcommands[0] in _WRITE_SUBCOMMANDS:
        return "write"
    if subcommands and subcommands[0] in _READ_SUBCOMMANDS:
        flags = {"-d", "-D", "-m", "-M"} if subcommands[0] == "branch" else {"-d", "-D"}
        edits_remote = subcommands[0] == "remote" and effect_of(subcommands[1:2]) == "write"
        return "write" if edits_remote or flags & set(words) else "read"
    return effect_of(subcommands) or "run"
