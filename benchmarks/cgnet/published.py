"""The CGNet paper's tables. Its three figures are plots, without numbers."""

# Accuracy, precision, recall and F1 on Concept-Project.
TABLE_1 = {
    "TF-IDF": (0.538, 0.540, 0.993, 0.700),
    "InferSent": (0.540, 0.541, 0.997, 0.701),
    "BERT": (0.548, 0.545, 1.000, 0.706),
    "WMD": (0.685, 0.656, 0.880, 0.752),
    "WRD": (0.704, 0.678, 0.863, 0.759),
    "DSHT": (0.801, 0.807, 0.832, 0.819),
    "CGNet": (0.872, 0.865, 0.904, 0.884),
}
# MRR, P@1 and NDCG on CL-SciSumm 2017.
TABLE_2 = {
    "TF-IDF": (0.918, 0.867, 0.938),
    "InferSent": (0.457, 0.267, 0.581),
    "BERT": (0.181, 0.033, 0.357),
    "WMD": (0.933, 0.867, 0.951),
    "WRD": (0.701, 0.533, 0.773),
    "DSHT": (0.555, 0.367, 0.661),
    "CGNet": (0.944, 0.900, 0.959),
}
TABLE_4 = {
    "CGNet": TABLE_1["CGNet"],
    "Without Sinkhorn": (0.866, 0.890, 0.859, 0.874),
    "Without divergence": (0.562, 0.555, 0.976, 0.707),
    "Without evidence": (0.859, 0.848, 0.900, 0.873),
    "Without weight constraint": (0.805, 0.780, 0.890, 0.832),
}
# Seconds an epoch and milliseconds a pair, with a GPU. The first row is Concept-Project's.
TABLE_5 = {"reviewers": (20.76, 412), "scisumm2017": (6.35, 143), "scisumm2018": (10.95, 281)}
