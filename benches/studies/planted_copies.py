"""Plants altered copies of functions beside some code, and counts those that find their original.

Usage: planted_copies.py XIFOLD LANGUAGE FOLDER SEED [--statements N] [--copies N] [-- OPTIONS]
It needs tree-sitter and the language's grammar, such as tree-sitter-python, from PyPI.

A copy has its own name and all its parameters and local variables renamed, and one simple statement
replaced by one from another function.
"""

import argparse
import csv
import importlib
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Language, Node, Parser

SUFFIXES = {"python": [".py"], "rust": [".rs"], "c": [".c", ".h"]}
FUNCTIONS = {"function_definition", "function_item"}
SIMPLE = {
    "expression_statement",
    "return_statement",
    "raise_statement",
    "let_declaration",
    "declaration",
}
# The kinds of node, and their fields, below which identifiers are bound.
BINDERS = {
    "parameters": None,
    "as_pattern_target": None,
    "parameter": "pattern",
    "default_parameter": "name",
    "assignment": "left",
    "for_statement": "left",
    "for_in_clause": "left",
    "let_declaration": "pattern",
    "for_expression": "pattern",
    "parameter_declaration": "declarator",
    "init_declarator": "declarator",
    "declaration": "declarator",
    "function_declarator": "declarator",
    "function_definition": "name",
    "function_item": "name",
}
WRAPPERS = ("pattern", "pattern_list", "pointer_declarator", "array_declarator")


@dataclass
class Function:
    id: str
    source: bytes
    node: Node
    statements: list[Node]


def descendants(node: Node) -> Iterator[Node]:
    work = [node]
    while work:
        node = work.pop()
        yield node
        work.extend(reversed(node.children))


def is_simple(node: Node) -> bool:
    """A statement on its own, not documentation and with no block inside."""
    blocks = {"block", "compound_statement", "match_block"}
    if node.type not in SIMPLE or node.parent is None or node.parent.type not in blocks:
        return False
    return node.children[0].type != "string" and all(
        it.type not in blocks for it in descendants(node)
    )


def functions(language: str, folder: Path) -> Iterator[Function]:
    parser = Parser(Language(importlib.import_module(f"tree_sitter_{language}").language()))
    for path in sorted(folder.rglob("*")):
        vendored = {"site-packages", "vendor", "_vendor", "third_party"} & set(path.parts)
        if path.suffix not in SUFFIXES[language] or vendored or not path.is_file():
            continue
        source = path.read_bytes()
        work = [parser.parse(source).root_node]
        while work:
            node = work.pop()
            if node.type not in FUNCTIONS:
                work.extend(node.named_children)
            elif not node.has_error:
                yield Function(
                    f"lib/{path.relative_to(folder)}:{node.start_point[0] + 1}", source, node, []
                )


def bound_names(node: Node) -> set[bytes]:
    work = []
    for it in descendants(node):
        if it.type in BINDERS:
            field = BINDERS[it.type]
            work.extend(it.children_by_field_name(field) if field else it.children)
    names = set()
    while work:
        it = work.pop()
        if it.type == "identifier" and it.text:
            names.add(it.text)
        elif it.type.endswith(WRAPPERS):
            work.extend(child for child in it.children if child != it.child_by_field_name("type"))
    return names


def is_member(node: Node) -> bool:
    parent = node.parent
    field = (
        {"attribute": "attribute", "keyword_argument": "name"}.get(parent.type) if parent else None
    )
    return parent is not None and field is not None and parent.child_by_field_name(field) == node


def altered(function: Function, other: Function, chance: random.Random) -> str:
    node, changed = function.node, chance.choice(function.statements)
    names = {name: f"v{at}".encode() for at, name in enumerate(sorted(bound_names(node)))}
    edits = [(changed, chance.choice(other.statements).text or b"")]
    for it in descendants(node):
        outside = not changed.start_byte <= it.start_byte < changed.end_byte
        if it.type == "identifier" and it.text in names and outside and not is_member(it):
            edits.append((it, names[it.text]))
    text, end = b"", node.start_byte
    for it, new in sorted(edits, key=lambda edit: edit[0].start_byte):
        text, end = text + function.source[end : it.start_byte] + new, it.end_byte
    text = b" " * node.start_point[1] + text + function.source[end : node.end_byte]
    heading = "class C:\n" if node.start_point[1] and function.id.count(".py:") else "\n"
    return heading + str(text, errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xifold")
    parser.add_argument("language", choices=list(SUFFIXES))
    parser.add_argument("folder", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("options", nargs="*", help="a run for each, such as '--names none'")
    parser.add_argument(
        "--statements", type=int, default=4, help="the fewest simple statements of an original"
    )
    parser.add_argument("--copies", type=int, default=100)
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        chance, pool = random.Random(given.seed), list(functions(given.language, given.folder))
        chosen: list[Function] = []
        chance.shuffle(pool)
        while len(chosen) <= given.copies:
            function = pool.pop()
            function.statements = [it for it in descendants(function.node) if is_simple(it)]
            if len(function.statements) >= given.statements:
                chosen.append(function)
        (root / "lib").symlink_to(given.folder.resolve())
        originals = {}
        for at in range(given.copies):
            path = f"{at}{SUFFIXES[given.language][0]}"
            (root / path).write_text(altered(chosen[at], chosen[at + 1], chance) + "\n")
            originals[f"{path}:2"] = chosen[at].id
        for options in given.options or [""]:
            start = time.perf_counter()
            table = subprocess.check_output(
                [given.xifold, "neighbors", root, "-q", *options.split()], text=True
            )
            seconds = time.perf_counter() - start
            found: dict[str, list[tuple[str, str]]] = {}
            for item, neighbor, similarity in list(csv.reader(table.splitlines(), delimiter="\t"))[
                1:
            ]:
                found.setdefault(item, []).append((neighbor, similarity))
            lists = [
                (found.get(copy, [("", "")]), original) for copy, original in originals.items()
            ]
            first = sum(near[0][0] == original for near, original in lists)
            tied = sum((original, near[0][1]) in near for near, original in lists)
            print(
                f"{options or 'default'}: {first} first, {tied} with ties, of {given.copies}; "
                f"{len(found)} items, {seconds:.1f} s"
            )


if __name__ == "__main__":
    main()
