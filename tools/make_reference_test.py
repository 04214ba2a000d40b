"""Shows what the reference makes of a header, and which mistakes in one it stops."""

import tempfile
import unittest
from pathlib import Path

from make_reference import FACADE, REFERENCE, update

HEADER = """
/// Shapes.
class SDShapes : public Builders {
 public:
  using Builders::Builders;

  // Joining and parting

  /// Gives a * b * c
  /// parts of `x * y`.
  TAPELESS_LIST_BUILDER(split, (const SDVariable& x, const Axes& axes = {0, 1}), (x, axes))
  TAPELESS_LIST_BUILDER(split,
                        (const SDVariable& x, std::pair<int, int> cut, char order = 'c'),
                        (x, cut, order))
  /// A number.
  template <class T>
  SDVariable scalar(T number) const {
    return constant(number);
  }
  template <class T>
  SDVariable scalar(Name name, T number) const;

 private:
  SDVariable hidden(int x) const;
};
"""

SECTION = """## Joining and parting

### split

```cpp
Vars split(SDVariable x, Axes axes = {0, 1})
Vars split(SDVariable x, std::pair<int, int> cut, char order = 'c')
```

Gives a \\* b \\* c
parts of `x * y`.

### scalar

```cpp
SDVariable scalar(T number)
```

A number.
"""


class ReferenceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write(FACADE, "  SDShapes shapes() const { return SDShapes(graph()); }\n")
        self.write("include/tapeless/ops/sd_shapes.h", HEADER)

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def problem_after(self, old: str, new: str) -> str:
        self.write("include/tapeless/ops/sd_shapes.h", HEADER.replace(old, new))
        (problem,) = update(self.root, only_check=True)
        return problem

    def test_a_page_has_the_signatures_and_comments(self) -> None:
        self.assertEqual(update(self.root, only_check=False), [])
        page = (self.root / REFERENCE / "shapes.md").read_text()
        self.assertEqual(page[page.index("## ") :], SECTION)
        self.assertIn("`split`, `scalar`", (self.root / REFERENCE / "README.md").read_text())

    def test_an_edited_comment_makes_its_page_stale(self) -> None:
        update(self.root, only_check=False)
        self.assertEqual(update(self.root, only_check=True), [])
        self.assertIn("shapes.md is out of date", self.problem_after("A number", "One number"))

    def test_a_page_without_a_namespace_is_removed(self) -> None:
        self.write(f"{REFERENCE}/gone.md", "")
        update(self.root, only_check=False)
        self.assertFalse((self.root / REFERENCE / "gone.md").exists())

    def test_a_builder_needs_a_comment(self) -> None:
        self.assertIn("scalar has no /// comment", self.problem_after("  /// A number.\n", ""))
        self.assertIn("cut has no /// comment", self.problem_after("(split,\n", "(cut,\n"))

    def test_arguments_must_repeat_the_parameters_in_order(self) -> None:
        self.assertIn("passes on (axes, x)", self.problem_after("(x, axes))", "(axes, x))"))
        self.assertIn("passes on (x, cut)", self.problem_after("(x, cut, order)", "(x, cut)"))

    def test_builders_must_be_reachable(self) -> None:
        self.assertIn("no way to call SDOther", self.problem_after("SDShapes", "SDOther"))
