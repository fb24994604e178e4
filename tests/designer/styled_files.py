"""Process files in many styles. A test changes the model, and so knows every character that an edit should leave."""

import itertools
import json
from dataclasses import dataclass, field

WORDS = ["order", "of", "the", "shop", "café", "😀", "it's", "9x"]
BLOCKS = ("|", "|-", ">", ">-")
# How a mapping or list is laid out: indented, in brackets on one line, or in brackets with a line for each part.
INDENTED, ONE_LINE, LINES = "indented", "one line", "lines"


@dataclass(eq=False)
class Text:
    lines: list[str]
    style: str = ""  # a quote, or the header of a block

    @property
    def value(self):
        return ("\n" if "|" in self.style else " ").join(self.lines) + ("\n" if self.style in ("|", ">") else "")


@dataclass(eq=False)
class Alias:
    name: str
    value: dict
    holds: bool = True


@dataclass(eq=False)
class Part:
    key: str | None
    held: "Text | Alias | Group"
    above: str = ""
    trailing: str = ""
    quote: str = ""


@dataclass(eq=False)
class Group:
    parts: list[Part]
    layout: str = INDENTED
    is_list: bool = False
    anchor: str = ""
    spaced: bool = False

    @property
    def value(self):
        if self.is_list:
            return [part.held.value for part in self.parts]
        return {part.key: part.held.value for part in self.parts}

    def walk(self, path=()):
        """Yields the path, the group and the part, for each part at any depth."""
        for index, part in enumerate(self.parts):
            at = (*path, index if self.is_list else part.key)
            yield at, self, part
            if isinstance(part.held, Group):
                yield from part.held.walk(at)


@dataclass
class File:
    chance: object
    numbers: object = field(default_factory=itertools.count)

    def __post_init__(self):
        pick = self.chance.choice
        self.step, self.list_step = pick([2, 2, 3, 4]), pick([0, 2, 4])
        self.line_break, self.mark = pick(["\n", "\r\n"]), pick(["", "", "\ufeff"])
        self._shared = []
        parameters = [self._part(f"p{number}", self._mapping, INDENTED, ["type", "title"]) for number in range(2)]
        self.root = Group(
            [
                Part("process", Text(["p"])),
                self._part("parameters", lambda _: Group(parameters), INDENTED),
                self._part("nodes", self._nodes, INDENTED, 2, INDENTED),
                *[self._part("description", self._text, INDENTED)] * pick([0, 1]),
            ]
        )

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def words(self):
        return " ".join(self.name(word) for word in self.chance.sample(WORDS, self.chance.randint(1, 3)))

    def _comment(self, around):
        return f"# {self.name('note ')}." if around != ONE_LINE and self.chance.random() < 0.4 else ""

    def _part(self, key, make, around, *more):
        quote = self.chance.choice(["", "", "", "", "'", '"'])
        return Part(key, make(around, *more), self._comment(around), self._comment(around), quote)

    def _layout(self, around):
        if around == INDENTED:
            return self.chance.choice([INDENTED, INDENTED, INDENTED, ONE_LINE, LINES])
        return self.chance.choice([ONE_LINE, around])

    def _text(self, around):
        style = self.chance.choice(["", "'", '"', *(BLOCKS if around == INDENTED else ())])
        return Text([self.words() for _ in range(self.chance.randint(1, 3) if around == INDENTED else 1)], style)

    def _mapping(self, around, keys):
        layout = self._layout(around)
        return Group([self._part(key, self._text, layout) for key in keys], layout)

    def _inputs(self, around):
        if self._shared and self.chance.random() < 0.4:
            return Alias(*self.chance.choice(self._shared))
        inputs = self._mapping(around, [self.name("input") for _ in range(self.chance.randint(1, 3))])
        if self.chance.random() < 0.3:
            inputs.anchor = self.name("shared")
            self._shared.append((inputs.anchor, inputs.value))
        return inputs

    def _node(self, around, depth):
        layout = self._layout(around)
        parts = [Part("id", Text([self.name("node")]), trailing=self._comment(layout))]
        parts.append(self._part("name", self._text, layout))
        if depth and self.chance.random() < 0.4:
            parts.append(self._part("nodes", self._nodes, layout, depth - 1))
        else:
            parts.append(self._part("inputs", self._inputs, layout))
        return Group(parts, layout)

    def _nodes(self, around, depth, layout=None):
        layout = layout or self._layout(around)
        nodes = [self._part(None, self._node, layout, depth) for _ in range(self.chance.randint(2, 3))]
        for node in nodes:
            node.trailing *= node.held.layout != INDENTED
        return Group(nodes, layout, is_list=True, spaced=layout == INDENTED and self.chance.random() < 0.5)

    def text(self):
        self._anchors = {}
        return self.mark + "".join(line + self.line_break for line in self._indented(self.root))

    def settle(self):
        """An alias that is written out by now stays so."""
        self.text()
        for *_, part in self.root.walk():
            if isinstance(part.held, Alias) and not part.held.holds:
                part.held.name = None

    def _indented(self, group):
        for index, part in enumerate(group.parts):
            if index and group.spaced:
                yield ""
            first, *rest = self._lines(part)
            if part.key is None:
                first, rest = f"- {first}", [line and f"  {line}" for line in rest]
            yield from [*filter(None, [part.above]), first, *rest]

    def _lines(self, part, comma=""):
        held, comment = part.held, part.trailing and f"  {part.trailing}"
        key = "" if part.key is None else f"{part.quote}{part.key}{part.quote}: "
        if isinstance(held, Alias):
            held.holds = self._anchors.get(held.name) == held.value
            written_out = ", ".join(
                f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in held.value.items()
            )
            lines = [f"*{held.name}" if held.holds else f"{{{written_out}}}"]
        elif isinstance(held, Text) and held.style in BLOCKS:
            return [key + held.style + comment, *_further(held.lines, self.step)]
        elif isinstance(held, Text):
            typed = "\n".join(held.lines).replace("'", "''" if held.style == "'" else "'")
            first, *rest = f"{held.style}{typed}{held.style}".split("\n")
            lines = [first, *_further(rest, self.step)]
        else:
            key += held.anchor and f"&{held.anchor} "
            self._anchors[held.anchor] = held.value
            if held.layout == INDENTED and held.parts:
                below = list(self._indented(held))
                step = self.list_step if held.is_list else self.step
                return [key.rstrip() + comment, *_further(below, step)] if key else below
            lines = self._bracketed(held)
        lines[0] = key + lines[0]
        lines[-1] += comma + comment
        return lines

    def _bracketed(self, group):
        opener, closer = "[]" if group.is_list else "{}"
        if group.layout != LINES or not group.parts:
            return [opener + ", ".join(self._lines(part)[0] for part in group.parts) + closer]
        lines = []
        for part in group.parts:
            lines += [*filter(None, [part.above]), *self._lines(part, "" if part is group.parts[-1] else ",")]
        return [opener, *_further(lines, 2), f" {closer}"]


def _further(lines, spaces):
    return [line and " " * spaces + line for line in lines]
