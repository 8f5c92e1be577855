"""What the Python peers share: their flags, and the rule for a word."""

import argparse

# Go's unicode.IsSpace, less the blank itself, in a form that RE2 and Java read.
OTHER_SPACES = (
    r"\x{9}-\x{d}\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}"
    r"\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
)
DAMPING = 0.85


def parse(workloads):
    """Returns the chosen workload's function, and the flags."""
    by_name = {f.__name__: f for f in workloads}
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("workload", choices=by_name)
    for name in ("-input", "-orders", "-customers"):
        parser.add_argument(name)
    parser.add_argument("-output", required=True)
    parser.add_argument("-cores", type=int, required=True)
    parser.add_argument("-key", choices=("int", "string", "struct"), default="int")
    parser.add_argument("-k", type=int, default=16)
    parser.add_argument("-rounds", type=int, default=10)
    args = parser.parse_args()
    args.keys = ["tenant", "key"] if args.key == "struct" else ["key"]
    return by_name[args.workload], args


def write_centres(directory, centres):
    """Writes the result of k-means into a directory that exists."""
    with open(f"{directory}/part-0.txt", "w", encoding="utf-8") as out:
        for index, centre in enumerate(centres):
            print(index, ",".join(map(repr, centre)), sep="\t", file=out)
