"""Classifies a drawn 1 with the MNIST-8 model that the argument names. It needs only NumPy."""

import sys

import convoy
import numpy as np

picture = np.zeros((1, 1, 28, 28), np.float32)
picture[0, 0, 4:24, 13:16] = 1
(scores,) = convoy.Model(sys.argv[1], threads=2).run(picture)
print("it is a", scores.argmax())
