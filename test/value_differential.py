"""Compares the values in our crash reports with gdb's, on programs that are generated from a seed.

    value_differential.py LIBUCS_DEBUG_SO LANGUAGE COMPILER [SEED]

Each program is a chain of calls, some of them inlined, that ends in a fault. It is built at each
level of optimization. A value that both show must be equal.
"""
import collections
import json
import os
import random
import re
import struct
import subprocess
import sys

DEPTH = 13
Kind = collections.namedtuple("Kind", "declaration literal")


def integer(bits, suffix=""):
    return lambda rng: f"{rng.randint(1 - 2 ** (bits - 1), 2 ** (bits - 1) - 1)}{suffix}"


def natural(bits, suffix=""):
    return lambda rng: f"{rng.randint(0, 2 ** bits - 1)}{suffix}"


def real(suffix):
    return lambda rng: f"{rng.uniform(-1000, 1000):.4f}{suffix}"


C_KINDS = [
    Kind("int", integer(20)), Kind("long", integer(50, "L")), Kind("short", integer(15)),
    Kind("unsigned", natural(32, "U")), Kind("unsigned long", natural(64, "UL")),
    Kind("signed char", integer(7)), Kind("float", real("F")), Kind("double", real("")),
    Kind("bool", lambda rng: rng.choice(["true", "false"])),
    Kind("enum phase", lambda rng: rng.choice(["SOLID", "LIQUID", "GAS"])),
]
FORTRAN_KINDS = [
    Kind("integer", integer(20)), Kind("integer(8)", integer(50, "_8")), Kind("real", real("")),
    Kind("real(8)", real("d0")), Kind("logical", lambda rng: rng.choice([".true.", ".false."])),
]


def c_function(rng, level, signatures, is_cxx):
    """Its values come from the volatile `one`, so that few are known when it is compiled."""
    def value(kind, known):
        same = [name for name, other in known if other is kind]
        if same and rng.random() < 0.5:
            return rng.choice(same)
        if kind.declaration in ("bool", "enum phase") or rng.random() < 0.2:
            return kind.literal(rng)
        return f"({kind.declaration})({kind.literal(rng)} * one)"

    known = [(f"a{i}", kind) for i, kind in enumerate(signatures[level])]
    head = ", ".join(f"{'const ' * (is_cxx and i == 1)}{kind.declaration} "
                     f"{'&' * (is_cxx and i == 1)}{name}" for i, (name, kind) in enumerate(known))
    body = []
    for i, kind in enumerate(rng.choices(C_KINDS, k=6)):
        body.append(f"{'static ' * (i == 5)}{kind.declaration} v{i} = "
                    f"{kind.literal(rng) if i == 5 else value(kind, known)};")
        known.append((f"v{i}", kind))
    body.append(f"struct cell cell = {{{value(C_KINDS[0], known)}, {value(C_KINDS[7], known)}}};")
    body.append(f"int row[3] = {{{', '.join(value(C_KINDS[0], known) for _ in range(3))}}};")
    if level == 0:
        body.append("*nowhere = one;")
    else:
        body.append(f"f{level - 1}({', '.join(value(k, known) for k in signatures[level - 1])});")
    later = [name for name, _ in known] + ["cell.count", "cell.mass", "row[one]"]
    body += [f"sink = (double){name};" for name in later if rng.random() < 0.6] + ["sink = 0;"]
    attribute = "inline __attribute__((always_inline))" if level % 4 == 2 else \
        "__attribute__((noinline))"
    return f"static {attribute} void f{level}({head})\n{{\n" + "\n".join(body) + "\n}\n"


def c_program(rng, is_cxx):
    signatures = [rng.choices(C_KINDS, k=rng.randint(3, 9)) for _ in range(DEPTH)]
    return ("#include <stdbool.h>\nenum phase { SOLID, LIQUID = 5, GAS };\n"
            "struct cell { int count; double mass; };\n"
            "volatile int one = 1;\nvolatile double sink;\nint *volatile nowhere;\n"
            + "".join(c_function(rng, level, signatures, is_cxx) for level in range(DEPTH))
            + f"int main(void)\n{{\nf{DEPTH - 1}("
            + ", ".join(kind.literal(rng) for kind in signatures[-1]) + ");\nreturn 0;\n}\n")


def fortran_program(rng):
    signatures = [rng.choices(FORTRAN_KINDS, k=rng.randint(3, 7)) for _ in range(DEPTH)]
    lines = ["module chain", "integer, volatile :: one = 1", "real(8), volatile :: sink",
             "integer, pointer, volatile :: nowhere => null()", "contains"]
    for level, signature in enumerate(signatures):
        kinds = (signatures[level - 1] if level else []) + rng.choices(FORTRAN_KINDS, k=3)
        lines.append(f"subroutine f{level}({', '.join(f'a{i}' for i in range(len(signature)))})")
        lines += [f"{kind.declaration}{', value' * (i == 1)} :: a{i}"
                  for i, kind in enumerate(signature)]
        lines += [f"{kind.declaration} :: v{i}" for i, kind in enumerate(kinds)]
        lines += ["integer, allocatable :: row(:)", "allocate(row(-1:1))", "row = [4, 5, 6] * one"]
        lines += [f"v{i} = {kind.literal(rng)}{' * one' * (kind.declaration != 'logical')}"
                  for i, kind in enumerate(kinds)]
        passed = ", ".join(f"v{i}" for i in range(len(kinds) - 3))
        lines.append(f"call f{level - 1}({passed})" if level else "nowhere = one")
        for prefix, each in ("a", signature), ("v", kinds):
            lines += [f"if ({prefix}{i}) sink = 1" if kind.declaration == "logical"
                      else f"sink = {prefix}{i}" for i, kind in enumerate(each)]
        lines += ["sink = row(one)", "end subroutine"]
    arguments = ", &\n".join(kind.literal(rng) for kind in signatures[-1])
    return "\n".join(lines + ["end module", "use chain", f"call f{DEPTH - 1}({arguments})", "end\n"])


GDB_SCRIPT = """
import json
def leaves(value):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_REF:
        return leaves(value.referenced_value())
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return [leaf for field in kind.fields() for leaf in leaves(value[field])]
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [leaf for i in range(kind.range()[0], kind.range()[1] + 1)
                for leaf in leaves(value[i])]
    if value.is_optimized_out:
        return [None]
    if kind.code == gdb.TYPE_CODE_FLT:
        return [[float(value), kind.sizeof]]
    return [str(value).split()[0]]
found = {}
frame = gdb.newest_frame()
while "main" not in frame.name().lower():
    block = frame.block()
    while block:
        for symbol in block:
            try:
                found[frame.name().split("::")[-1] + " " + symbol.name] = leaves(symbol.value(frame))
            except (gdb.error, TypeError):
                pass
        block = None if block.function else block.superblock
    frame = frame.older()
print(json.dumps(found))
"""


def ask_both(library):
    """gdb reads the process at its fault and lets it go on to our report, so both see one memory."""
    with open("ask.py", "w") as script:
        script.write(GDB_SCRIPT)
    result = subprocess.run(
        ["gdb", "-nx", "-batch", "-ex", f"set exec-wrapper env LD_PRELOAD={library}", "-ex", "run",
         "-x", "ask.py", "-ex", "continue", "./program"],
        env={**os.environ, "UCS_REPORT_DETAIL": "full"}, text=True, capture_output=True, check=True)
    theirs = json.loads(re.search("^{.*", result.stdout, re.M)[0])
    return read_report(result.stderr), {name: leaves for name, leaves in theirs.items()
                                        if re.fullmatch(r"f\d+ ([av]\d+|cell|row)", name)}


def read_report(report):
    found = {}
    for line in report.splitlines():
        if frame := re.search(r"\] +#\d+ +(\S+)", line):
            function = re.sub(r"\(.*|.*::", "", frame[1])
        elif variable := re.search(r"\] {8}(\w+) = (.*)", line):
            text = re.sub(r"'.*'|^.*\{|\}|\w+ = ", "", variable[2])
            found[f"{function} {variable[1]}"] = [None if "<optimized out>" in leaf else leaf.strip()
                                                  for leaf in text.split(",")]
    return found


def is_equal(ours, theirs):
    if isinstance(theirs, str):
        return ours.lower() == theirs.lower()
    layout = "f" if theirs[1] == 4 else "d"
    return struct.pack(layout, float(ours)) == struct.pack(layout, theirs[0])


def compare(ours, theirs, unoptimized, counts, label):
    """What gdb cannot show here is compared with what it showed without optimization."""
    for name, truths in unoptimized.items():
        absent = [None] * len(truths)
        leaves = theirs.get(name, absent)
        shown = absent if ours.get(name, [None]) == [None] else ours[name]
        counts["variables"] += leaves != absent
        for our, their, truth in zip(shown, leaves, truths, strict=True):
            if our is None:
                # It trusts registers that a call has changed, and makes up missing pieces.
                counts["only gdb's" if their == truth else "gdb's is wrong"] += their is not None
            elif is_equal(our, their or truth):
                counts["equal" if their else "only ours"] += 1
            else:
                counts["different"] += 1
                print(f"{label}, {name}: we show {our}, and gdb {their or truth}")


def main(library, language, compiler, seed="1"):
    counts = collections.Counter({"equal": 0, "different": 0, "only gdb's": 0, "only ours": 0})
    rng = random.Random(f"{seed} {language} {compiler}")
    unoptimized = None

    with open(f"program.{language}", "w") as source:
        source.write(fortran_program(rng) if language == "f90" else c_program(rng, language == "cc"))
    for level in "-O0", "-O1", "-O2", "-O3":
        subprocess.run([compiler, "-g", level, "-w", f"program.{language}", "-o", "program"],
                       check=True)
        ours, theirs = ask_both(library)
        unoptimized = unoptimized or theirs
        compare(ours, theirs, unoptimized, counts, level)
    for name, count in counts.items():
        print(f"{name}: {count}")


main(*sys.argv[1:])
