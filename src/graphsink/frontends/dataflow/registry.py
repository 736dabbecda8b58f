"""The operators that TensorFlow and GE have in common, under TensorFlow's names and defaults.

The keyword `scope` is filled with the translator's `Scope`.
"""

from graphsink.frontends.common.operators import Table

OPERATORS = Table()
operator = OPERATORS.register
