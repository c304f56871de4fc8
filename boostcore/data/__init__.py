"""From a user's table to the matrix and the targets that a learner reads."""

from boostcore.common.moved import register_former_modules

register_former_modules(__name__)
