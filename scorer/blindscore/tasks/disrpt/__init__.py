"""DISRPT: segmentation, connectives and relations, in the editions of 2021, 2023 and 2025."""
