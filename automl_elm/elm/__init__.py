"""The mathematics on arrays. A model is feature map → solver → rule → calibrator.

Shapes in this package: n rows, d inputs, L nodes, K outputs. Work is done in the dtype of `x`.
"""
