"""The product's messages and their catalogues.

`uv run python -m tests.translations [CODE ...]` starts a catalogue for each new language code,
brings every catalogue in step with the source, compiles it, and lists what it lacks.
"""

import ast
import sys
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment, nodes

ROOT = Path(__file__).parent.parent
LOCALE = ROOT / "resources/locale"
_TAKES = {"tr": 1, "tr_later": 1, "tr_count": 2}
"""How many of each function's first arguments are the message."""
_TEXTS_OF_COMMAND = {1: "text", 5: "short"}


def _in_python(path):
    module = ast.parse(path.read_text(encoding="utf-8"))
    if path.parent.name == "commands" and path.stem != "__init__":
        yield 0, [ast.get_docstring(module)]  # the command's help
    for call in ast.walk(module):
        if not isinstance(call, ast.Call):
            continue
        called = call.func.value if isinstance(call.func, ast.Subscript) else call.func
        if (name := getattr(called, "id", None)) in _TAKES:
            found = [call.args[: _TAKES[name]]]
        elif name == "Command":
            found = [[call.args[at]] for at in _TEXTS_OF_COMMAND if at < len(call.args)]
            found += [[own.value] for own in call.keywords if own.arg in _TEXTS_OF_COMMAND.values()]
        else:
            continue
        for texts in found:
            if all(isinstance(text, ast.Constant) and text.value for text in texts):
                yield call.lineno, [text.value for text in texts]


def _in_template(path):
    for call in Environment().parse(path.read_text(encoding="utf-8")).find_all(nodes.Call):
        texts = call.args[: _TAKES.get(getattr(call.node, "name", ""), 0)]
        if texts and all(isinstance(text, nodes.Const) for text in texts):
            yield call.lineno, [text.value for text in texts]


def messages():
    """A catalogue of all messages, in the order of the source."""
    found = Catalog(project="Labelproof", fuzzy=False)
    sources = [(path, _in_python) for path in sorted(ROOT.glob("app/**/*.py"))]
    sources += [(path, _in_template) for path in sorted(ROOT.glob("resources/report/*.html"))]
    for path, messages_in in sources:
        for _, texts in sorted(messages_in(path)):
            place = path.relative_to(ROOT).as_posix().removeprefix("app/labelproof/"), None
            found.add(tuple(texts) if texts[1:] else texts[0], locations=[place])
    return found


def catalogue_paths():
    return sorted(LOCALE.glob("*/LC_MESSAGES/labelproof.po"))


def read(path):
    with path.open("rb") as file:
        return read_po(file, locale=path.parent.parent.name)


def untranslated_in(catalogue, source):
    done = {message.id for message in catalogue if all(forms(message.string)) and not message.fuzzy}
    return [message.id for message in source if message.id and message.id not in done]


def forms(text):
    """The singular and any plurals."""
    return [text] if isinstance(text, str) else list(text)


def compiled(catalogue):
    write_mo(data := BytesIO(), catalogue)
    return data.getvalue()


def update(path, source):
    catalogue = read(path) if path.exists() else Catalog(path.parent.parent.name, fuzzy=False)
    catalogue.update(source, no_fuzzy_matching=True, update_creation_date=False)
    for message in catalogue:
        message.flags.discard("python-format")  # Babel takes "95% interval" for a field
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_po(file, catalogue, width=100, ignore_obsolete=True)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))


if __name__ == "__main__":
    new = (LOCALE / code / "LC_MESSAGES/labelproof.po" for code in sys.argv[1:])
    for each in dict.fromkeys([*catalogue_paths(), *new]):
        update(each, messages())
        for untranslated in untranslated_in(read(each), messages()):
            print(f"{each.parent.parent.name} lacks: {untranslated}")
