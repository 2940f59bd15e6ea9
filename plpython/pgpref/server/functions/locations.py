"""SQL functions that build and check locations."""

from pgpref.scores import stored
from pgpref.server.functions.scores import check_any, returning_text

check_location = check_any
point = returning_text(stored.point)
box = returning_text(stored.box)
disc = returning_text(stored.disc)
round_gaussian = returning_text(stored.round_gaussian)
