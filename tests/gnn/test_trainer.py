import pickle
import subprocess
import sys

import numpy as np
import pytest

from oncoloom.gnn.attention import embed
from oncoloom.gnn.graphs import GraphMaker
from oncoloom.gnn.job import Batch

# In a process of its own, as torch may not share one with the boosters that other tests load.
_IN_TORCH = """
import pickle, sys, torch
from oncoloom.gnn.job import Hyperparameters
from oncoloom.gnn.trainer import Network

batch = pickle.load(sys.stdin.buffer)
torch.manual_seed(0)
network = Network(20, 6, Hyperparameters(layers=2, heads=3, channels=2), "genes")
for parameter in network.parameters():
    torch.nn.init.normal_(parameter, std=0.5)
states = network.embed(*map(torch.as_tensor, batch[:3])).detach().numpy()
pickle.dump((network.layers(), states), sys.stdout.buffer)
"""


def test_numpy_gives_the_states_that_torch_geometric_gives(small):
    graphs = list(GraphMaker.of(small.training, small.recipe).graphs(small.inputs))
    batch = Batch.of(graphs, small.label, np.ones(len(graphs)))
    done = subprocess.run(
        [sys.executable, "-c", _IN_TORCH],
        input=pickle.dumps(batch),
        stdout=subprocess.PIPE,
        check=True,
    )
    layers, states = pickle.loads(done.stdout)
    assert states.std() > 0.5
    assert np.vstack([embed(graph, layers) for graph in graphs]) == pytest.approx(states, abs=1e-4)
