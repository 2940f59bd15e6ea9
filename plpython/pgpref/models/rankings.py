"""The constructors of models, by their SQL names."""

from pgpref.models.checks import checked_items, checked_numbers
from pgpref.models.mallows import Mallows, generalized_mallows, mallows
from pgpref.models.mixture import Mixture, mixture
from pgpref.models.plackett_luce import PlackettLuce, plackett_luce
from pgpref.models.protocol import Items, Model
from pgpref.models.rim import rim

__all__ = ["Items", "Mallows", "Mixture", "Model", "PlackettLuce", "checked_items", "checked_numbers"]
__all__ += ["generalized_mallows", "mallows", "mixture", "plackett_luce", "rim"]
