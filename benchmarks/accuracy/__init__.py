"""Precision and recall of the rules that read text, on model-labelled cases."""
