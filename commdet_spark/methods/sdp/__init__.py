"""Guédon and Vershynin's program ("Community detection in sparse networks via Grothendieck's inequality").

Maximise ⟨B, Z⟩ over Z ⪰ 0 with unit diagonal, where B = A - density · J. The communities are the signs of
Z's top eigenvector. Z is held as V Vᵀ, with a short unit vector per vertex (Burer and Monteiro).

- `program`: the density, and B as an operator
- `ascent`: the rounds that improve V
- `bound`: an upper bound on the optimum, from the dual program
- `rounding`: from V to scores and labels
- `driver`: when to stop, and when to raise the rank
"""
