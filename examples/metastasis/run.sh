#!/bin/sh
set -e
cd "$(dirname "$0")"

oncoloom fetch depmap --out data/depmap

oncoloom run study.toml --out results
