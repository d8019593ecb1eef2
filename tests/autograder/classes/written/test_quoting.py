"""The code that a marker is shown first."""

from autograder.classes.written.quoting import method_alone
from hwkit.core.model.target import Target

CODE = """class Other:
    def tanh(self): return 0
class Tensor:
    def exp(self): return 1
    def tanh(self):
        return 2
"""


def target(name):
    return Target(name=name, signature="", parameters=[])


def test_a_method_is_taken_out_of_its_own_class():
    assert method_alone(CODE, target("Tensor.tanh")) == "def tanh(self):\n    return 2"


def test_nothing_is_folded_where_no_method_can_be_told():
    assert method_alone(CODE, target("Tensor")) == ""
    assert method_alone(CODE, target("Tensor.log")) == ""
    assert method_alone(CODE + "  (", target("Tensor.tanh")) == ""
