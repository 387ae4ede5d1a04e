"""Today's headers and shared libraries against the declarations of release 0.1.0.

Usage: abi.py COMPILER DISPATCH_LIBRARY MODEL_LIBRARY
"""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"
RELEASED = (HERE / "convoy-0.1.0.h").read_text()
COMPILER, DISPATCH_LIBRARY, MODEL_LIBRARY = sys.argv[1:]

# Besides those that start with their own size. Only the library creates these two.
MAY_GROW = {"convoy_kernel_problem", "convoy_layer"}


def structs(text):
    """Each struct's body, by its name."""
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    return dict(re.findall(r"typedef struct (\w+) \{([^}]*)\}", text))


def fields(body):
    body = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", body)  # pointers to functions
    return [name for name in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body) if name != "reserved"]


def functions(text):
    return re.findall(r"^CONVOY_API[^(;]*?(\w+)\(", text, flags=re.MULTILINE)


def struct_claims(name, body):
    old = f"struct released_{name}"
    grows = name in MAY_GROW or fields(body)[0] == "size"
    yield f"sizeof({name}) {'>=' if grows else '=='} sizeof({old})"
    for field in fields(body):
        yield f"offsetof({name}, {field}) == offsetof({old}, {field})"
        yield f"SAME_TYPE((({name} *)0)->{field}, (({old} *)0)->{field})"


def checking_source():
    """C that compiles after today's headers only if they agree with the released ones."""
    lines = ["#define SAME_TYPE(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))"]
    claims = [f"{name} == {value}" for name, value in re.findall(r"(\w+) = (\d+)", RELEASED)]
    claims += [f"sizeof({name}) == 4" for name in re.findall(r"enum (\w+)", RELEASED)]
    for name, body in structs(RELEASED).items():
        lines.append(f"struct released_{name} {{{body}}};")
        claims += struct_claims(name, body)
    claims += [f"sizeof(&{name})" for name in functions(RELEASED)]
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims]
    # C lets a declaration or a macro be repeated only if it means the same.
    for definition, name in re.findall(r"^(#define (\w+)[ (].*)", RELEASED, flags=re.MULTILINE):
        lines += [f"#ifndef {name}", f"#error {name} is gone", "#endif", definition]
    lines += re.findall(r"^(?:CONVOY_API|typedef)[^;{]*;", RELEASED, flags=re.MULTILINE)
    return "\n".join(lines)


def breaks(include):
    """What the headers in that folder break, as text; empty if nothing."""
    headers = sorted((include / "convoy").glob("*.h"))
    source = "".join(f'#include "{header}"\n' for header in headers) + checking_source()
    command = [COMPILER, "-std=c11", "-Werror", "-fsyntax-only", f"-I{include}", "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        return done.stderr
    # A field put into padding moves nothing, but old programs leave garbage there.
    today = structs("".join(header.read_text() for header in headers))
    for name, body in structs(RELEASED).items():
        if fields(today[name])[: len(fields(body))] != fields(body):
            return f"{name} has a new field before its released ones end"
    return ""


def exported(library):
    command = ["nm", "--dynamic", "--defined-only", library]
    return set(subprocess.check_output(command, text=True).split())


class Interface(unittest.TestCase):
    def test_the_headers_only_add_to_the_released_ones(self):
        self.assertEqual(breaks(INCLUDE), "")

    def test_each_library_exports_its_released_functions_under_their_version(self):
        dispatch, model = RELEASED.split("#ifndef CONVOY_MODEL_H")
        for text, library, count in (dispatch, DISPATCH_LIBRARY, 34), (model, MODEL_LIBRARY, 12):
            wanted = {f"{name}@@CONVOY_0" for name in functions(text)}
            self.assertEqual(len(wanted), count)
            self.assertEqual(wanted - exported(library), set())


class TheCheckItself(unittest.TestCase):
    def breaks_after(self, header, old, new):
        include = Path(self.enterContext(tempfile.TemporaryDirectory())) / "include"
        path = shutil.copytree(INCLUDE, include) / "convoy" / header
        self.assertIn(old, path.read_text())
        path.write_text(path.read_text().replace(old, new))
        return breaks(include)

    def test_options_may_grow_at_the_end(self):
        end = "} convoy_conv_options;"
        self.assertEqual(self.breaks_after("conv.h", end, "int more; " + end), "")

    def test_each_kind_of_break_is_named(self):
        for header, old, new, named in [
            ("model.h", "} convoy_tensor;", "int more; } convoy_tensor;", "convoy_tensor"),
            ("conv.h", "size_t stride_y, stride_x;", "size_t stride_x, stride_y;", "stride_x"),
            ("conv.h", "float clamp_min,", "int clamp_min,", "clamp_min"),
            ("conv.h", "bool clamp;", "bool clamp, more;", "convoy_conv_options"),
            ("conv.h", "CONVOY_NCHW = 1", "CONVOY_NCHW = 2", "CONVOY_NCHW"),
            ("conv.h", "TEXT_BYTES 384", "TEXT_BYTES 512", "CONVOY_SHAPE_TEXT_BYTES"),
            ("conv.h", "convoy_conv_output_width", "convoy_conv_width", "output_width"),
            ("measure.h", "(uint64_t operations)", "(double operations)", "convoy_count_add"),
            ("measure.h", "uint64_t convoy_tick", "int64_t convoy_tick", "convoy_tick"),
        ]:
            self.assertIn(named, self.breaks_after(header, old, new))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
