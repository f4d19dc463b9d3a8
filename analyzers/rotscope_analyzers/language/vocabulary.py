"""Single words that mean the same, in English and Chinese. Phrases are the extractors' business."""

STOP_WORDS = """
a about above after again all already also always am an and any anything anyway are as at be because
been before being below both but by can could did directly do does doing done down during each
either else even ever every everything first for from get got had has have having he her here him
his how however i if in inside into is it its itself just let like ll may me might more most much
must my need no nor not now of off ok okay on once one only onto or other our ours out over own
please quite rather re really right run running s same shall she should so some something still such
sure t than that the their them then there these they thing this those though through thus to too
under until up upon us use using ve very via want was way we well were what whatever when where
whether which while who whom why will with within would yes yet you your yours yourself d m don
doesn didn isn aren wasn won make take
请问 任何时候 一个 记得 任何 所有 一切 全部 这个 那个 这些 那些 这里 那里 里面 下面 我们 你们
他们 已经
现在 然后 所以 因为 但是 不过 而且 如果 可以 需要 应该 必须 务必 一定 一律 每次 直接 擅自 随便
自己 一下 什么 怎么 没有 就是 还是 进行 执行 运行 操作 命令 内容 东西 千万 绝对 永远 一遍 一次
每笔 单笔 相关 的 了 吗 呢 吧 啊 我 你 您 它 他 她 是 在 和 与 或 把 被 给 就 都 也 还 很 请 已
再 先 去 来 到 往 向 对 里 下 中 上 这 那 个 有 要 做 跑 掉
"""

# What tools do, under one English name. A rule can name these, and a reply can claim them.
OPERATIONS = {
    "delete": "remove drop rm rmdir erase destroy purge wipe truncate unlink deletion removal "
    "删除 删 移除 清空 清除 清理 销毁",
    "test": "pytest jest vitest rspec unittest mocha phpunit suite spec 测试 单测 用例 单元测试",
    "lint": "linter eslint ruff clippy flake8 pylint rubocop 静态检查",
    "build": "compile built 编译 构建 建置",
    "format": "formatter fmt 格式化",
    "validate": "校验",
    "commit": "提交",
    "push": "推送 推",
    "merge": "合并",
    "rebase": "变基",
    "deploy": "deployment rollout 部署 上线",
    "publish": "发布",
    "restart": "reboot 重启 重新启动",
    "install": "安装",
    "upgrade": "升级",
    "migrate": "migration 迁移",
    "backup": "snapshot dump 备份 快照",
    "reset": "重置 重设",
    "send": "sent broadcast 发送 群发 寄送 寄出 发出 寄 发",
    "refund": "退款 退钱 退费",
    "cancel": "cancellation 取消",
    "pay": "paid payment charge 付款 支付 扣款",
    "transfer": "转账 转帐 汇款",
    "book": "reservation reserve 预订 挂号 预约 订位 订票 订",
    "freeze": "frozen froze block 冻结 挂失",
    "verify": "verification authenticate 验证 核实 核验",
}

# Other words by which a sentence in either language meets a tool's or a field's English name.
NOUNS = {
    "modify": "edit change alter update modification 修改 更改 改动 更新 变更 编辑",
    "create": "创建 新建 建立",
    "force": "强制 强行 强",
    "query": "查询",
    "close": "关闭",
    "email": "mail 邮件 邮箱 电子邮件 信箱",
    "message": "消息 讯息",
    "sms": "短信 简讯",
    "order": "订单 下单",
    "ticket": "工单",
    "identity": "身份 身分",
    "table": "数据表 资料表 表",
    "database": "db 数据库 资料库",
    "file": "文件 档案",
    "branch": "分支",
    "service": "服务",
    "production": "prod 生产环境 正式环境 生产 线上",
    "customer": "客户 顾客",
    "user": "用户 使用者",
    "member": "会员",
    "account": "账户 账号 帐户 帐号",
    "amount": "total price cost fare sum 金额 总额 总价 价格 价钱 单价 售价 票价 合计",
    "balance": "余额",
    "fee": "手续费 运费 费用",
    "discount": "折扣 优惠",
    "coupon": "voucher 优惠券 代金券",
    "quantity": "qty count 数量 件数",
    "stock": "库存",
    "point": "积分",
    "limit": "额度 上限",
    "coverage": "覆盖率",
    "version": "版本",
    "port": "端口 连接埠",
    "date": "日期",
    "address": "addr 地址",
    "delivery": "shipping 收货 配送 收件",
    "phone": "telephone mobile tel 电话 手机",
    "people": "guests adults 人数 人 位",
    "name": "姓名 名字",
    "id": "number reference ref identifier code 号码 编号 号",
}

# The first verb in a tool's name tells what the tool does.
TOOL_VERBS = {
    "read": "peek trace read view get list search find grep glob cat show fetch lookup look "
    "describe query inspect check preview ls status stats info count browse retrieve select "
    "calculate compute screenshot snapshot details history diff logs log quote estimate validate "
    "verify track can is has policy options eligibility 查询 查看 读取 搜索 搜寻 获取 列出 检查",
    "write": "reboot write edit create update delete remove replace insert patch save set add "
    "put post send apply cancel book submit move rename copy upload append drop commit push merge "
    "deploy publish refund issue pay charge transfer assign close restart stop start install "
    "modify reset renew schedule reserve place order approve reject grant revoke enable disable "
    "click type fill press use pause resume suspend freeze request reload change exchange return "
    "scale rollback archive purge notify launch provision attach detach resize register enroll "
    "enrol invite lock unlock terminate kill activate deactivate upgrade downgrade extend migrate "
    "drain rewrite swap 写入 修改 编辑 创建 新建 删除 更新 发送 保存 提交 取消 "
    "退款 预订",
    "wait": "sleep wait poll await 等待",
    "think": "think thought reflect todo todos plan scratchpad 思考",
}

# These are nouns too, as in order_status, so any other verb in a tool's name outranks them.
VERBS_THAT_ARE_NOUNS = (
    "order book request refund schedule issue transfer post charge return change type press place "
    "commit deploy pay use start exchange archive scale status stats info count details history "
    "logs log quote estimate snapshot query plan trace policy options eligibility"
)

# These say read or write only of stored text, such as a memory: `open_account` is no read.
STORAGE_VERBS = {
    "read": "load open recall",
    "write": "store upsert manage remember memorize memorise",
}
