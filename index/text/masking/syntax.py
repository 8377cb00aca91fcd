"""Find credentials by their position: in addresses, headers, commands and calls."""

import re
from collections.abc import Callable, Iterator

from index.text.masking.values import Span, is_literal, is_random, is_technical, is_words, pieces

_QUOTED = r"""\\?(?:"(?P<a>[^"\n\0]{1,500}?)\\?"|'(?P<b>[^'\n\0]{1,500}?)\\?')"""
_ARGUMENT = rf"""(?:{_QUOTED}|(?P<c>[^\s\0"'`;|<>]{{1,500}}(?<![.,)])))"""
# The rest of one command, also as a list of its words, or continued on further lines.
_SAME_COMMAND = r"(?:[^\n\0|;&`]|(?<=\\)\n){0,400}?"
_THEN = r"""(?:[ =]|["'],\ ?)"""
_NO_PASSWORD = {"password", "pass", "passwd", "pwd", "pw", "secret", "token", "key", "my", "the"}
_NO_PASSWORD |= {"api", "access", "user", "db", "and", "to", "for", "with", "is", "or", "in", "if"}
_NO_PASSWORD |= {"flag", "option", "oauth", "basic", "x", "new", "port", "stdin"}


def _is_password(value: str) -> bool:
    return is_literal(value) and not _NO_PASSWORD.issuperset(pieces(value) or ["?"])


def _is_token(value: str) -> bool:
    return len(value) >= 6 and is_literal(value) and not is_words(value.strip("_"))


def _is_strong(value: str) -> bool:
    """Return whether the value looks like a password even where nothing says that it is one."""
    has_all = re.search(r"\d", value) and re.search(r"[A-Z!#]", value) and re.search("[a-z]", value)
    is_code = re.search(r"[=(]|\w\.\w", value) or is_technical(value)
    is_setting = re.search("=[^=]", value)
    return (
        is_literal(value) and not is_setting and (is_random(value) or bool(has_all and not is_code))
    )


# Hints (a text with none of them in lower case isn't searched), pattern, and test of the value.
_Rule = tuple[list[str], re.Pattern[str], Callable[[str], bool]]


def _rule(hints: str, pattern: str, is_secret: Callable[[str], bool] = _is_password) -> _Rule:
    return hints.split(), re.compile(pattern), is_secret


def _flag(programs: str, flag: str, then: str = _THEN, value: str = _ARGUMENT) -> _Rule:
    """Return the rule for a short flag, which takes a password only in these programs."""
    names = "|".join(programs.split())
    return _rule(programs, rf"""\b(?:{names})\w*{_SAME_COMMAND}[ "']{flag}{then}{value}""")


_LOGIN = r"""["']?(?:[\w.@${}\\-]{0,100}:|[\w.@\\/-]{1,100}%)(?P<a>[^\s\0"'`]{1,500}(?<![.,)]))"""
_RULES = [
    _rule("://", r"""://[^\s\0:/@"'<>]{0,200}:(?!\d+[/?#,])(?P<a>[^\s\0/"'`]{1,500})@"""),
    _rule("://", r"""://[\w.-]{1,200}:(?!\d+/)(?P<a>[^\s\0"'`?]{1,200})@[\w-]+[.:/]""", _is_strong),
    _rule("://", r"://(?P<a>[\w.~-]{16,500})(?::[\w-]{0,20})?@", is_random),
    _rule("@tcp( @unix(", r"""[\w.-]:(?P<a>[^\s\0:"'`]{1,200})@(?:tcp|unix)\("""),
    _rule(
        "sqlplus expdp impdp :thin:",
        r"(?:(?:sqlplus|expdp|impdp)(?: -\w+)? |:thin:)\w+/(?P<a>[^\s\0@]{1,100})",
    ),
    _rule(
        "authorization",
        r"""(?i)authorization(?:\\?["'\]]{0,2} ?(?::|=>?) ?\[?|(?:["'], ?| )(?=["']\w+ ))\\?["']?"""
        r"(?:(?:bearer|basic|token|bot|api-?key|key|splunk|ssws|oauth|ntlm|\w{2,12}key) )?"
        r"(?P<a>[\w.~+/=:-]{6,4000}+)(?![(\[])",
        _is_token,
    ),
    _rule("bearer", r"\b[Bb]earer (?P<a>[\w.~+/=-]{8,4000}(?<!\.))", _is_token),
    _rule(
        "basic",
        r"\bBasic (?P<a>[A-Za-z0-9+/]{10,2000}={0,2})",
        lambda value: is_random(value) or value.endswith("="),
    ),
    _rule(
        "cookie",
        rf"""(?i)cookie(?:["']?:| ){_SAME_COMMAND.replace(";", "")}"""
        r"(?:sess|sid|auth|token|jwt|remember)[\w.-]{0,30}=(?P<a>[\w.%+/=:-]{8,4000})",
        _is_token,
    ),
    _flag("mysql mariadb", "-p", then=""),
    _flag("7z", "-p", then=""),
    _rule("sshpass", rf"""sshpass["',]{{0,2}} ["']?-p{_THEN}?{_ARGUMENT}"""),
    _flag("login mongo twine influx cqlsh nuget jfrog rabbitmqadmin cypher-shell useradd", "-p"),
    _flag("redis-cli redis-benchmark valkey-cli keydb-cli", "-a"),
    _flag("sqlcmd bcp ipmitool mosquitto_ zip unzip isql", "-P"),
    _flag("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w"),
    _flag("ssh-keygen", "-[NP]"),
    _flag("openssl nuget", "-k"),
    _flag(
        "curl smbclient etcdctl wget",
        "(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)",
        f"{_THEN}?",
        _LOGIN,
    ),
    _rule("auth", rf"(?:-a|--?auth|--basic-auth|stats auth)[ =]{_LOGIN}"),
    _rule("curl", r"""(?:-u|--user) ["']?(?P<a>[\w-]{16,200}):""", is_random),
    _rule("pass:", rf"-pass(?:in|out|word)? [\"']?pass:{_ARGUMENT}"),
    _rule("htpasswd", rf"htpasswd -(?:\w*n\w*b\w*|\w*b\w*n\w*|\w*b\w* \S+) \S+ {_ARGUMENT}"),
    _rule("rabbitmqctl", rf"rabbitmqctl \w+_(?:user|password) \S+ {_ARGUMENT}"),
    _rule("mysqladmin", rf"mysqladmin{_SAME_COMMAND} password {_ARGUMENT}"),
    _rule("alias", rf"\bmc alias set \S+ \S+ \S+ {_ARGUMENT}"),
    _rule("auth", rf"(?:> |redis-cli |^)AUTH (?:\w+ )?{_ARGUMENT}(?=\s*$|\n)", _is_token),
    _rule(
        "--password-stdin --with-token sudo",
        rf"(?:echo|printf)(?: -n)? {_ARGUMENT} ?\| ?"
        rf"(?:sudo -S|{_SAME_COMMAND}--(?:password-stdin|with-token))",
    ),
    _rule("chpasswd", r"""\w:(?P<a>[^\s\0"':]{1,200})["']? ?\| ?(?:sudo )?chpasswd"""),
    _rule(
        ":5432: :*:", r"[\w.*-]:(?:\d{4}|\*):[\w*-]{1,60}:[\w*.@-]{1,60}:(?P<a>[^\s\0\"'`]{1,200})"
    ),
    _rule("securestring", rf"(?i)ConvertTo-SecureString (?:-String )?{_QUOTED}"),
    _rule(
        "identified",
        rf"(?i:(?:user|grant|role) {_SAME_COMMAND}identified "
        rf"(?:with \S+ )?by (?:password )?){_QUOTED}",
    ),
    _rule("identified", rf"IDENTIFIED BY (?:{_QUOTED}|(?P<c>[\w#$!]{{1,100}}))"),
    _rule(
        "password",
        rf"(?:\bPASSWORD(?: FOR \S+ =|\()?|(?i:(?:with|login|encrypted) password))"
        rf"(?: ?= ?| |(?<=\())N?{_QUOTED}",
    ),
    _rule("/user:", rf"net use {_SAME_COMMAND}/user:\S+ {_ARGUMENT}"),
    _rule("net", rf"net user [\w.-]+ {_ARGUMENT}", _is_strong),
    _rule("secret", rf"secret set {_SAME_COMMAND} (?:--body|--value|-b){_THEN}{_ARGUMENT}"),
    # In a connection string, a value runs to the semicolon.
    _rule(";password= ;pwd=", r"""(?i);(?:password|pwd)=(?P<a>[^;"'`\n\0]{1,200});"""),
    _rule(
        "password",
        r"""[ `"'](?P<a>[^\s\0`"']{6,100})[`"']? (?:as|is) (?:the|your|its) (?:\w+ )?password""",
        _is_strong,
    ),
    _rule("snmp", rf"snmp(?:walk|get|set)\b{_SAME_COMMAND} -[AXc] (?!public\b){_ARGUMENT}"),
    _rule("bundle", rf"bundle config {_SAME_COMMAND} {_LOGIN}"),
    _rule(
        ".fill( .type( sendkeys send_keys",
        rf"""(?i:password)[\w"'\])]{{0,20}}(?:\.(?:fill|type|send_?[kK]eys)\(){_QUOTED}""",
    ),
    # "Log in as admin / …", and a password on a line of its own below the word.
    _rule(
        "login log sign cred",
        r"(?i)(?:\blog ?in|sign in|credentials|creds)\b[^\n\0]{0,60}?"
        r"[ `][\w.@-]{2,60}+`?(?: / `?|[:/])"
        r"(?P<a>[^\s\0`\"'/]{6,100}+)(?![/\w])(?<![.,])",
        _is_strong,
    ),
    _rule(
        "password passphrase token secret key",
        r"(?i)(?:pass(?:word|phrase)|token|secret|api key)(?:[ \w]{0,40}:|\*\*)?(?: [|>]-?)?"
        r"[ \t\r]*\n(?:\s|```\w*\n){0,40}"
        r"(?P<a>[^\s\0`]{6,200})[ \t]*(?:\n|$)",
        _is_strong,
    ),
    # The last argument of a call that takes a user and a password.
    _rule(
        "auth login credential connect bind",
        r"(?:[Aa]uth(?:enticate)?\s?[=:]?\s?|[Ll]ogin|Credentials?(?:\.basic|\.create)?|"
        r"AuthenticationToken|PasswordAuthentication|auth\.basic|getConnection|simple_bind(?:_s)?)"
        rf"[(\[](?:[^,()\n\0]{{1,200}},\s{{0,40}}){{1,2}}(?:Some\()?{_QUOTED}[.)\]]",
        lambda value: _is_password(value) and not (is_words(value) and "_" in value),
    ),
    _rule(
        "mysql pdo plainauth sequelize",
        rf"(?:mysql(?:i|db)?[._]connect|(?:mysqli|PDO)(?:->__construct)?|PlainAuth|Sequelize)"
        rf"\((?:[^,\n\0]{{1,200}}, ?){{2}}{_QUOTED}",
    ),
    _rule("mysql_real", rf"mysql_real_connect\((?:[^,\n\0]{{1,200}}, ?){{3}}{_QUOTED}"),
    _rule("createhmac", rf"createHmac\([^,\n\0]{{1,40}}, ?{_QUOTED}"),
    _rule(".tochararray", r'"(?P<a>[^"\s\0]{1,100})"\.toCharArray\(', _is_strong),
    _rule(
        "jwt.",
        rf"jwt\.(?:sign|verify|encode|decode)\((?:\{{[^}}\n]{{0,200}}\}}|[\w.]+), ?{_QUOTED}",
    ),
]
_HINTS = {hint for hints, _, _ in _RULES for hint in hints}


def find(text: str, lower: str) -> Iterator[Span]:
    present = {hint for hint in _HINTS if hint in lower}
    for hints, pattern, is_secret in _RULES if present else []:
        for found in () if present.isdisjoint(hints) else pattern.finditer(text):
            group = next(name for name, value in found.groupdict().items() if value)
            if is_secret(found[group]):
                yield found.span(group)
