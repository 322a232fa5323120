"""Build the folder that the other recipes take as DATA from the public originals, as far as they allow.

python recipes/evaluation_folder ORIGINALS DATA

It downloads nothing. It converts each original that it finds in ORIGINALS, says where to get the others, and
leaves alone what DATA already has. A checksum says whether a set has the rows behind the published figures.
"""

import argparse
import sys
from pathlib import Path
from xml.etree.ElementTree import ParseError

from converters import Content
from originals import NOT_REBUILT, ORIGINALS, Original, checksum


def find(folder: Path, name: str) -> Path | None:
    """At any depth, so that an unpacked archive or a clone will do, and failing that by its last part."""
    found = list(folder.rglob(name)) or folder.glob(Path(name).name)
    return min(found, key=lambda path: (len(path.parts), path), default=None)


def write(file: Path, content: Content) -> None:
    """Whole or not at all, since a file that exists is kept."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"partial-{file.name}")
    if isinstance(content, bytes):
        partial.write_bytes(content)
    else:
        content.to_csv(partial, index=False)
    partial.replace(file)


def convert(original: Original, files: list[Path]) -> dict[str, Content]:
    """The set's files by their paths from the target's folder, and the target last."""
    name, made = Path(original.target).name, original.convert(*files)
    made = made if isinstance(made, dict) else {name: made}
    made[name] = made.pop(name)
    if not len(made[name]):
        raise ValueError("no row is left")
    return made


def build(original: Original, originals: Path, data: Path) -> bool:
    """Print what became of one set. False if its files are there but cannot be read."""
    folder, target = originals / original.folder, data / original.target
    if target.exists():
        print(f"kept     {original.target}: delete it to build it again")
        return True
    files = {name: find(folder, name) for name in original.files}
    if missing := [name for name, file in files.items() if file is None]:
        print(f"missing  {original.target}: put {', '.join(missing)} in {folder}, from {original.source}")
        return True
    try:
        made = convert(original, list(files.values()))
    except (LookupError, ValueError, TypeError, AttributeError, EOFError, OSError, ParseError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        print(f"Can't convert {folder}: {cause}; get it again from {original.source}", file=sys.stderr)
        return False
    for name, content in made.items():
        write(target.parent / name, content)
    same = checksum(made[target.name]) == original.checksum
    print(
        f"built    {original.target}: {'the same as' if same else 'DIFFERS from'} the published figures' copy"
    )
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("originals", type=Path, help="the folder of downloads, with a folder for each set")
    parser.add_argument("data", type=Path, help="the folder of evaluation sets, made if missing")
    arguments = parser.parse_args()
    try:
        readable = [build(original, arguments.originals, arguments.data) for original in ORIGINALS]
    except OSError as error:
        parser.exit(2, f"Can't write to {arguments.data}: {error}; name another folder\n")
    for name, reason in NOT_REBUILT.items():
        print(f"cannot   {name}/: {reason}")
    sys.exit(0 if all(readable) else 2)


if __name__ == "__main__":
    main()
