#!/bin/sh
set -e
cd "$(dirname "$0")"

oncoloom fetch gdc TCGA-COAD TCGA-READ --out data/tcga
oncoloom fetch gtex colon --out data/gtex
oncoloom fetch geo GSE50760 --out data/GSE50760
oncoloom fetch geo GSE251845 --supplementary --out data/GSE251845
python sample_tables.py

oncoloom run study.toml --out results
