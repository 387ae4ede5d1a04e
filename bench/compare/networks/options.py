"""The options of `scripts/compare networks`, which its --help describes.

As a program, this checks them before anything is installed, and prints each chosen network that
still lacks some of its forms, followed by those forms.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from catalog import FILES, PEER_FORMS, read_networks


def networks_named(word: str) -> list[str]:
    names = [name for name in read_networks() if word in name]
    if not names:
        known = ", ".join(read_networks())
        raise argparse.ArgumentTypeError(f"no network has '{word}' in its name; there are {known}")
    return names


def peer_list(text: str) -> list[str]:
    chosen = {word.strip() for word in text.lower().split(",")} - {"none"}
    if unknown := chosen - PEER_FORMS.keys():
        known = ", ".join(PEER_FORMS)
        raise argparse.ArgumentTypeError(f"no peer is called '{min(unknown)}'; there are {known}")
    return [peer for peer in PEER_FORMS if peer in chosen]


def count_up_to(most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected a number from 1 to {most}, not '{text}'")
        return int(text)

    return count


def build_folder(text: str) -> Path:
    if not Path(text, "model/libconvoy_model.so").exists():
        raise argparse.ArgumentTypeError(f"{text} has no model/libconvoy_model.so")
    return Path(text).resolve()


def read_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/compare networks",
        usage="%(prog)s [NAME]... [OPTION...]; see --help",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("networks", metavar="NAME", nargs="*", type=networks_named)
    parser.add_argument("--peers", type=peer_list, default=list(PEER_FORMS))
    parser.add_argument("--build", type=build_folder, default=Path(__file__).parents[3] / "build")
    parser.add_argument("--baseline", type=build_folder)
    parser.add_argument("--rounds", type=count_up_to(1001))
    parser.add_argument("--turn-ms", type=count_up_to(10000))
    for flag in ("--rule", "--quick", "--json"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_intermixed_args(words)
    chosen = [name for names in options.networks for name in names]
    options.networks = list(dict.fromkeys(chosen or read_networks()))
    options.rounds = options.rounds or (9 if options.quick else 21)
    options.turn_ms = options.turn_ms or (8 if options.quick else 20)
    return options


def missing_forms(folder: Path, peers: list[str]) -> list[str]:
    needed = dict.fromkeys(["onnx", *(PEER_FORMS[peer] for peer in peers)])
    return [form for form in needed if not all((folder / file).exists() for file in FILES[form])]


def main() -> None:
    options = read_options(sys.argv[2:])
    for name in options.networks:
        if forms := missing_forms(Path(sys.argv[1], name), options.peers):
            print(name, *forms)


if __name__ == "__main__":
    main()
