from pgpref.models.insertion import Insertion
from pgpref.models.protocol import Law

__all__ = ["Insertion", "Law"]
