"""BERT and its relatives, run in int8 with one quantisation scale for each token.

An exported graph takes one scale for a whole batch, which ties a text's vector to the other texts
in it. With a scale for each token, texts share a batch and keep their own vectors, and those are
closer to the float model's. ONNX Runtime does the matrix products, and `kernels` all between them.
"""
