"""The options of `scripts/compare networks` and `exports`, which its --help describes.

As a program, this checks them before anything is installed, and prints each chosen network,
followed by the forms that it still lacks.
"""

import argparse
import platform
import sys
from collections.abc import Callable
from pathlib import Path

from catalog import FILES, PEER_FORMS, SET_PEERS, read_networks


def known_word(word: str) -> str:
    if not any(word in name for name in read_networks()):
        known = ", ".join(read_networks())
        raise argparse.ArgumentTypeError(f"no network has '{word}' in its name; there are {known}")
    return word


def choose_networks(words: list[str], chosen_set: str | None) -> list[str]:
    """A word means the networks of the set that hold it, or failing that those in fp32, or
    failing that any. No set means all in fp32."""
    networks = read_networks()
    in_fp32 = [name for name in networks if not networks[name].is_quantized]
    in_set = [name for name in networks if networks[name].set == chosen_set] or in_fp32
    chosen: list[str] = []
    for word in words:
        matches = ([name for name in pool if word in name] for pool in (in_set, in_fp32, networks))
        chosen += next(filter(None, matches))
    return list(dict.fromkeys(chosen or in_set))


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
    parser.add_argument("networks", metavar="NAME", nargs="*", type=known_word)
    parser.add_argument("--set", choices=SET_PEERS, default="classic")
    parser.add_argument("--peers", type=peer_list)
    parser.add_argument("--build", type=build_folder, default=Path(__file__).parents[3] / "build")
    parser.add_argument("--baseline", type=build_folder)
    parser.add_argument("--rounds", type=count_up_to(1001))
    parser.add_argument("--turn-ms", type=count_up_to(10000))
    for flag in ("--rule", "--quick", "--json", "--without-vnni"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_intermixed_args(words)
    options.networks = choose_networks(options.networks, options.set)
    sets = {read_networks()[name].set for name in options.networks}
    usual_peers = [peer for peer in PEER_FORMS if all(peer in SET_PEERS[s] for s in sets)]
    options.peers = usual_peers if options.peers is None else options.peers
    options.int8 = "int8" in sets
    if options.int8 and len(sets) > 1:
        parser.error("int8 and fp32 networks race apart; add --set int8")
    if options.int8 and (others := set(options.peers) - set(usual_peers)):
        parser.error(f"the int8 networks are not converted for {min(others)}")
    if options.without_vnni and platform.machine() != "x86_64":
        parser.error("--without-vnni needs an x86-64 CPU")
    options.rounds = options.rounds or (9 if options.quick else 21)
    options.turn_ms = options.turn_ms or (8 if options.quick else 20)
    return options


def read_export_names(words: list[str]) -> list[str]:
    parser = argparse.ArgumentParser(
        prog="scripts/compare exports", usage="%(prog)s [NAME]...; see --help", add_help=False
    )
    parser.add_argument("networks", metavar="NAME", nargs="*", type=known_word)
    names = choose_networks(parser.parse_args(words).networks, None)
    if quantized := [name for name in names if read_networks()[name].is_quantized]:
        parser.error(f"{quantized[0]} has no exporter; `networks --set int8` checks it")
    return names


def missing_forms(folder: Path, forms: list[str]) -> list[str]:
    needed = dict.fromkeys(["onnx", *forms])
    return [form for form in needed if not all((folder / file).exists() for file in FILES[form])]


def main() -> None:
    folder, command, *words = sys.argv[1:]
    if command == "exports":
        names, forms = read_export_names(words), ["cases"]
    else:
        options = read_options(words)
        names, forms = options.networks, [PEER_FORMS[peer] for peer in options.peers]
    networks = read_networks()
    sources = [networks[name].source for name in names if networks[name].is_quantized]
    for name in sources + names:
        print(name, *missing_forms(Path(folder, name), forms))


if __name__ == "__main__":
    main()
