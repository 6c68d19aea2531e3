from .alignments import Alignment as Alignment
from .alignments import holding as holding
from .alignments import read_alignment as read_alignment
from .alignments import sequence_weights as sequence_weights
from .alignments import write_fasta as write_fasta
from .pairs import contacts as contacts
from .pairs import couplings as couplings
from .scans import mutations as mutations
