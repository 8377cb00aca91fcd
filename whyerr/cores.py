"""How many cores a server may use, and how its workers share them."""

from index.cores import share_among, usable_cores
