"""Random CEL expressions, with a schema and values for them to run on, and random regular expressions.

An expression grows from templates by type, so that most pass the type checker. Now and then a hole is filled with another
type, or the text is damaged, so that some do not.
"""

from __future__ import annotations

import random
import re
from typing import Any

Json = dict[str, Any]

TEXTS = [
    *[
        "",
        "a",
        "abc",
        "héllo",
        "A-b",
        "a,b,,c",
        " a ",
        "a-",
        "x.y/z",
        "ſK",
        "a\nb",
        "12",
        "-7",
        "+3",
        "1.5",
        "true",
        "0x1p2",
    ],
    *[
        "1Gi",
        "1.5Gi",
        "500m",
        "1000m",
        "1e3",
        "2k",
        "9Ei",
        "1.2.3",
        "v1.02",
        "1.0.0-rc.1+b",
        "1.0.0-01",
        "90s",
        "-1.5h",
    ],
    *["10.0.0.1", "010.0.0.1", "1.2.3", "::1", "fe80::1%e", "FF02::1", "::ffff:1.2.3.4", "1:2::3::4", "10.0.0.0/8"],
    *[
        "10.1.2.3/24",
        "::/0",
        "1.1.1.1/33",
        "https://u@a.b:80/x y?q=1&q=%41#f",
        "//h/p",
        "/p%zz",
        "http://[::1]:8",
        "m:x",
    ],
    *["2024-02-29T23:30:00.5+02:00", "2024-02-29", "YQ==", "123e4567-e89b-12d3-a456-426614174000", "UTC", "-08:30"],
]
FORMATS = "dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix labelValue uri uuid byte date"

# For each type, the expressions without holes. Go visits a map in no fixed order, so no map has two entries.
LEAVES = {
    "bool": "true ; false ; self.on ; has(self.name) ; has(self.absent) ; has(self.labels.app) ; has(self.owner.name)",
    "int": "0 ; 1 ; 2 ; -1 ; 7 ; 9223372036854775807 ; self.count ; oldSelf.count ; self.max__dash__age ; self.port",
    "uint": "0u ; 3u ; 18446744073709551615u",
    "double": "0.0 ; 1.5 ; -2.5e6 ; 1e-5 ; self.share",
    "string": "self.name ; self.name ; oldSelf.name ; self.namespace ; self.port ; self.absent ; self.labels.app ; self.mode",
    "bytes": r"b'' ; b'a' ; b'\xff' ; self.data",
    "duration": "self.wait ; duration('1h') ; duration('-1ms')",
    "timestamp": "self.when ; self.day ; timestamp('9999-12-31T23:59:59Z') ; timestamp(0)",
    "ints": "self.numbers ; oldSelf.numbers ; [] ; [1, 2, 2]",
    "strings": "self.tags ; oldSelf.tags ; self.words ; ['a', 'b']",
    "map": "self.labels ; oldSelf.labels ; {} ; {'app': 'a'}",
    "user": "self.users[0] ; oldSelf.users[0]",
    "users": "self.users ; oldSelf.users",
    "optional": "self.?name ; self.?absent ; optional.none() ; self.?owner.name",
    "quantity": "quantity('1Ki') ; quantity('0.5')",
    "semver": "semver('1.2.3')",
    "url": "url('https://a.b/c')",
    "ip": "ip('10.0.0.1') ; ip('fe80::1')",
    "cidr": "cidr('10.0.0.0/8')",
    "format": " ; ".join(f"format.{name}()" for name in FORMATS.split()),
}

# `<int>` is a hole for an expression. `<x:int>` declares a variable for the holes after it. `T` is any one type, and `O`
# any one that has an order.
TEMPLATES = {
    "bool": """
        <T> == <T> ; <T> != <T> ; <O> < <O> ; <O> >= <O> ; <int> <= <double> ; <bool> && <bool> ; <bool> || <bool> ; !(<bool>) ;
        <T> == null ; <string> in <strings> ; <int> in <ints> ; <string> in <map> ; <user> in <users> ; self == oldSelf ;
        <string>.contains(<string>) ; <string>.startsWith(<string>) ; <string>.endsWith(<string>) ;
        <string>.matches(<pattern>) ; matches(<string>, <pattern>) ; <string>.matches(<string>) ; bool(<string>) ;
        <ints>.all(<x:int>, <bool>) ; <strings>.exists(<s:string>, <bool>) ; <users>.exists_one(<u:user>, <bool>) ;
        <users>.all(<u:user>, u.roles.all(<r:string>, r != u.name && <bool>)) ; <map>.all(<k:string>, <v:string>, <bool>) ;
        <strings>.existsOne(<i:int>, <s:string>, <bool>) ; <map>.exists(<k:string>, <bool>) ; <optional>.hasValue() ;
        <ints>.isSorted() ; <strings>.isSorted() ; sets.contains(<ints>, <ints>) ; sets.equivalent(<strings>, <strings>) ;
        sets.intersects(<strings>, <strings>) ; isQuantity(<string>) ; <quantity>.isInteger() ; isSemver(<string>) ;
        <quantity>.isLessThan(<quantity>) ; isSemver(<string>, true) ; <semver>.isGreaterThan(<semver>) ; isURL(<string>) ;
        isIP(<string>) ; isCIDR(<string>) ; ip.isCanonical(<string>) ; <ip>.isGlobalUnicast() ; <ip>.isLinkLocalUnicast() ;
        <ip>.isLinkLocalMulticast() ; <cidr>.containsIP(<ip>) ; <cidr>.containsIP(<string>) ; <cidr>.containsCIDR(<string>) ;
        <format>.validate(<string>).hasValue() ; format.named(<string>).hasValue() ; type(<T>) == string ; has(<user>.name)
    """,
    "int": """
        <int> + <int> ; <int> - <int> ; <int> * <int> ; <int> / <int> ; <int> % <int> ; -(<int>) ; size(<string>) ;
        <strings>.size() ; size(<map>) ; size(<bytes>) ; int(<O>) ; <ints>[<int>] ; <ints>.sum() ; <ints>.min() ;
        <ints>.indexOf(<int>) ; <strings>.lastIndexOf(<string>) ; <string>.indexOf(<string>) ; sign(<quantity>) ;
        <string>.lastIndexOf(<string>, <int>) ; <string>.indexOf(<string>, <int>) ; <quantity>.asInteger() ;
        <quantity>.compareTo(<quantity>) ; <semver>.minor() ; <semver>.compareTo(<semver>) ; <ip>.family() ;
        <cidr>.prefixLength() ; <duration>.getMinutes() ; <timestamp>.getDayOfYear() ; <timestamp>.getHours(<string>) ;
        <timestamp>.getDayOfWeek('Asia/Tokyo') ; <timestamp>.getMilliseconds() ; <ints>[?<int>].orValue(<int>)
    """,
    "uint": "uint(<O>) ; <uint> + <uint> ; <uint> - <uint> ; <uint> % <uint>",
    "double": "double(<O>) ; <double> * <double> ; <double> / <double> ; <quantity>.asApproximateFloat() ; [<double>].sum()",
    "string": """
        <text> ; <text> ; <text> ; <text> ; <string> + <string> ; string(<T>) ; <user>.name ; <strings>[<int>] ;
        <map>[<string>] ; <string>.charAt(<int>) ; <string>.substring(<int>) ; <string>.substring(<int>, <int>) ;
        <string>.lowerAscii() ; <string>.trim() ; <string>.replace(<string>, <string>) ; <strings>.join() ;
        <string>.replace(<text>, <text>, <int>) ; <strings>.join(<string>) ; <strings>.max() ; strings.quote(<string>) ;
        <string>.find(<pattern>) ; <optional>.orValue(<string>) ; <optional>.value() ; '%s: %d'.format([<T>, <int>]) ;
        '%.2f %e'.format([<double>, <double>]) ; '%x'.format([<O>]) ; <url>.getHost() ; <url>.getHostname() ;
        <url>.getPort() ; <url>.getScheme() ; <url>.getEscapedPath() ; string(<ip>) ; string(<cidr>)
    """,
    "bytes": "bytes(<string>) ; <bytes> + <bytes>",
    "duration": "duration(<string>) ; <duration> + <duration> ; <timestamp> - <timestamp> ; [<duration>].sum()",
    "timestamp": "timestamp(<string>) ; <timestamp> + <duration> ; <timestamp> - <duration> ; timestamp(<int>)",
    "ints": """
        [<int>, <int>] ; <ints> + <ints> ; <ints>.filter(<x:int>, <bool>) ; <strings>.map(<s:string>, <int>) ;
        <ints>.transformList(<i:int>, <x:int>, <bool>, <int>) ; <ints>.sort()
    """,
    "strings": """
        [<string>] ; [?<optional>, <string>] ; <strings> + <strings> ; <string>.split(<string>) ; <user>.roles ;
        <string>.split(<text>, <int>) ; <string>.findAll(<pattern>) ; <string>.findAll(<pattern>, <int>) ;
        <users>.map(<u:user>, <bool>, <string>) ; <map>.map(<k:string>, <string>) ; [<optional>].unwrapOpt() ;
        <format>.validate(<string>).orValue([]) ; <url>.getQuery()['q']
    """,
    "map": """
        {<string>: <string>} ; {?<string>: <optional>} ; <map>.transformMap(<k:string>, <v:string>, <string>) ;
        <strings>.transformMapEntry(<i:int>, <s:string>, {'k': <string>})
    """,
    "user": "<users>[<int>]",
    "users": "<users> + <users> ; <users>.filter(<u:user>, <bool>)",
    "optional": """
        optional.of(<string>) ; optional.ofNonZeroValue(<string>) ; <optional>.or(<optional>) ; <map>[?<string>] ;
        <optional>.optMap(<s:string>, <string>) ; <optional>.optFlatMap(<s:string>, <optional>) ; <strings>.first() ;
        <users>[?<int>].name ; <strings>.last()
    """,
    "quantity": "quantity(<string>) ; quantity(<text>) ; <quantity>.add(<quantity>) ; <quantity>.sub(<int>)",
    "semver": "semver(<string>) ; semver(<text>, true)",
    "url": "url(<string>) ; url(<text>)",
    "ip": "ip(<string>) ; ip(<text>) ; <cidr>.ip()",
    "cidr": "cidr(<string>) ; cidr(<text>) ; <cidr>.masked()",
    "format": "format.named('uri').value()",
}
ORDERED = ["bool", "int", "uint", "double", "string", "bytes", "duration", "timestamp"]
HOLE = re.compile(r"<(?:(\w):)?(\w+)>(?=([.\[]?))")

PATTERN_ATOMS = r"""
    a b é K 1 - . ^ $ \d \w \s \W \b \B \A \z \pL \p{Lu} \PN \p{^Latin} [a-c] [^a] [\w-.] []a] [[:alpha:]] [[:^digit:]é]
    [\p{L}\p{N}-_] \x41 \x{17f} \101 \. \n \Qa.\E { (?i) (?s) (?m) (?U)
"""
PATTERN_FAULTS = r"""
    ( ) [ ] \ \1 \8 \Z \C \u0041 \x4 \x{110000} \p{Nope} \p{Old_Italic} \p{greek} \p{Letter} \p (?= (?! (?<! (?<n> (?P<n>
    (?P<> (?P=n) (?x) (?-) (?i-i: (?# [z-a] [a-\d] [[:nope:]] [^] [\b] * + ? {2} {1001} {2,1} {,2} {01} {40} \E |
"""
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{0}", "{1,40}"]


def choices(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split(";")]


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("\n", "\\n") + "'"


def expression(rng: random.Random, wanted: str, depth: int, variables: dict[str, str] | None = None) -> str:
    """An expression that is most likely of the wanted type. `variables` has the type of each that a loop declares."""
    variables = dict(variables or {})
    if wanted in ("text", "pattern"):
        return literal(rng.choice(TEXTS) if wanted == "text" else pattern(rng, 1))
    chance = rng.random()
    if chance < 0.015:
        return expression(rng, rng.choice(list(LEAVES)), depth - 1, variables)
    if chance < 0.06:
        return f"dyn({expression(rng, rng.choice([wanted, wanted, *ORDERED[:5]]), depth - 1, variables)})"
    if depth <= 0 or chance < 0.15:
        declared = [name for name, of in variables.items() if of == wanted]
        return rng.choice(declared if declared and rng.random() < 0.7 else choices(LEAVES[wanted]))
    any_types = {"T": rng.choice(list(LEAVES)), "O": rng.choice(ORDERED)}

    def fill(hole: re.Match[str]) -> str:
        name, of, suffix = hole.groups()
        if name:
            variables[name] = of
            return name
        inner = expression(rng, any_types.get(of, of), depth - 1, variables)
        has_operator = re.search(r" [-+*/%<>=!&|?i]", inner) or (suffix and inner[0] in "-!")
        return f"({inner})" if has_operator else inner

    is_conditional = chance < 0.2
    template = f"<bool> ? <{wanted}> : <{wanted}>" if is_conditional else rng.choice(choices(TEMPLATES[wanted]))
    return HOLE.sub(fill, template)


def damaged(rng: random.Random, source: str) -> str:
    """The text with one character dropped, replaced or added."""
    place = rng.randrange(len(source))
    return source[:place] + rng.choice(["", "", *"()[]{}.,?:'-!=1e "]) + source[place + rng.randrange(2) :]


def pattern(rng: random.Random, depth: int) -> str:
    parts = []
    for _ in range(rng.randint(1, 4)):
        chance = rng.random()
        if chance < 0.05:
            parts.append(rng.choice(PATTERN_FAULTS.split()))
        elif chance < 0.3 and depth > 0:
            inner = "|".join(pattern(rng, depth - 1) for _ in range(rng.randint(1, 2)))
            parts.append(f"{rng.choice(['(', '(?:', '(?i:'])}{inner}{rng.choice(['', '', '', '|'])})")
        else:
            parts.append(rng.choice(PATTERN_ATOMS.split()))
        if rng.random() < 0.35:
            parts.append(rng.choice(REPEATS))
    return "".join(parts)


def schema(rng: random.Random | None) -> Json:
    """The schema of `self`. With `rng`, its limits are random and some are missing."""

    def limit(keyword: str, usual: int) -> Json:
        chosen = rng.choice([None, 1, 3, 10, 63, 1000]) if rng else usual
        return {} if chosen is None else {keyword: chosen}

    def text(**more: Any) -> Json:
        return {"type": "string", **limit("maxLength", 40), **more}

    def list_of(items: Json, list_type: str = "atomic") -> Json:
        return {"type": "array", "items": items, "x-kubernetes-list-type": list_type, **limit("maxItems", 4)}

    user = {"type": "object", "required": ["name"], "properties": {"name": text(), "roles": list_of(text())}}
    properties = {
        **{name: text() for name in ("name", "namespace", "absent")},
        **{name: {"type": "integer"} for name in ("count", "max-age")},
        "on": {"type": "boolean"},
        "share": {"type": "number"},
        "mode": {"type": "string", "enum": ["a", "abc"]},
        "port": {"x-kubernetes-int-or-string": True, **limit("maxLength", 40)},
        "data": text(format="byte"),
        "wait": text(format="duration"),
        "when": text(format="date-time"),
        "day": text(format="date"),
        "numbers": list_of({"type": "integer"}),
        "words": list_of(text()),
        "tags": list_of(text(), "set"),
        "users": {**list_of(user, "map"), "x-kubernetes-list-map-keys": ["name"]},
        "labels": {"type": "object", "additionalProperties": text(), **limit("maxProperties", 4)},
        "owner": {"type": "object", "nullable": True, "properties": {"name": text()}},
    }
    return {"type": "object", "properties": properties}


def value(rng: random.Random) -> Json:
    """A value that `schema(None)` takes."""

    def texts() -> list[str]:
        return rng.sample(TEXTS[:4], rng.randrange(4))

    return {
        "name": rng.choice(TEXTS),
        "namespace": rng.choice(TEXTS),
        "count": rng.choice([0, 1, 2, -3]),
        "max-age": rng.choice([1, 2**62]),
        "on": rng.random() < 0.5,
        "share": rng.choice([0, 2, 0.25]),
        "mode": rng.choice(["a", "abc"]),
        "port": rng.choice([1, "http"]),
        "data": rng.choice(["YQ==", "w6k="]),
        "wait": rng.choice(["90s", "2 days"]),
        "when": rng.choice(["2024-02-29T23:30:00Z", "1969-12-31T23:59:59.25-03:00"]),
        "day": "2024-02-29",
        "numbers": [rng.randrange(3) for _ in range(rng.randrange(4))],
        "words": texts(),
        "tags": texts(),
        "users": [{"name": name, "roles": texts()} for name in texts()],
        "labels": rng.choice([{}, {"app": rng.choice(TEXTS)}]),
        "owner": rng.choice([None, {}, {"name": "a"}]),
    }
