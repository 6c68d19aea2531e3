"""For biologists: contacts, a mutation scan and new sequences, from one alignment.

python examples/protein_family.py ALIGNMENT [UPDATES]
"""

import sys

import boltzfield as bf

family = bf.proteins.read_alignment(sys.argv[1])
model = bf.train(family, updates=int(sys.argv[2]) if sys.argv[2:] else None, seed=0).model

print(bf.proteins.contacts(model, separation=5).head().to_string(index=False))
print(bf.proteins.mutations(model, family).nsmallest(5, "score").to_string(index=False))

# Keep the first sequence's first three residues, and favour likely sequences.
held = bf.proteins.holding(family.first, family.numbers[family.numbers > 0][:3])
designs = bf.sample(model, 5, sweeps=1000, clamp=held, temperature=0.7, seed=0).to_alignment()
print(*designs.sequences, sep="\n")
