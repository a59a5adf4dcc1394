"""The experiments of the TSCTM paper (Wu, Luu and Dong, EMNLP 2022)."""
