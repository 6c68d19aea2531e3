"""For physicists: retrieval with a noisy clamp, simulated and predicted.

python examples/retrieval_theory.py [SPINS]
"""

import sys

import boltzfield as bf

spins = int(sys.argv[1]) if sys.argv[1:] else 2000
table = bf.simulate_grid(N=spins, P=spins // 5, T=[0.4, 0.8, 1.2, 1.6], flip=0.35, seed=0)
print(table[["T", "m", "m_error", "m_theory", "replicon"]].round(3).to_string(index=False))
print(f"Critical load with no input, at T = 0: {bf.theory.critical_load():.4f}")
