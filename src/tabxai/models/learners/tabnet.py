"""TabNet: the network of the pytorch-tabnet package, and the loop that trains it."""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import Fitted, Job, Learner
from tabxai.models.learners.budget import folds_of_patients, sample_rows, strongest_columns
from tabxai.models.learners.encoding import FILLED, Encoding
from tabxai.models.learners.tabnet_network import Network

# The package's defaults.
_EPOCHS = 100
_BATCH = 1024
_GHOST_BATCH = 128
_ADAM = {
    "lr": 0.02,
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}
_SPARSITY = 1e-3

_MOST_COLUMNS = 500
_MOST_STEPS = 1000
_STEPS_PER_EPOCH = 4  # at least, under "tuned"
_PATIENT_STEPS = 80
_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ROWS = 4000
_FEWEST_ROWS_TO_VALIDATE = 40

_TORCH = threading.Lock()  # the package draws from torch's one global generator


def _fit(job: Job) -> Fitted:
    keep, notes = strongest_columns(job, _MOST_COLUMNS)
    encoding = Encoding.of(job.schema, job.X, impute=True, keep=keep)
    is_tuned = job.options.tabnet == "tuned"
    centre, scale = 0.0, 1.0
    if is_tuned:
        encoding = encoding.scaled(job.schema, job.X)
        if not job.n_classes:
            centre, scale = float(job.y.mean()), float(job.y.std()) or 1.0
    with _own_torch(job.seed):
        trainer = _Trainer(job, encoding, (job.y - centre) / scale, is_tuned)
        notes += trainer.tuned() if is_tuned else trainer.at_defaults()
        network = Network.of(trainer.network, centre, scale)
    return Fitted(
        estimator=network,
        design=encoding,
        block=BLOCK,
        notes=encoding.notes + notes,
        untrained=trainer.steps == 0,
    )


@contextmanager
def _own_torch(seed: int) -> Iterator[None]:
    """Run torch on one thread, for reproducible sums, and with a seeded generator that is restored afterwards."""
    import torch

    with _TORCH, torch.random.fork_rng(devices=[]), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


class _Adam:
    """Adam at its defaults. torch's class for it imports the compiler, which takes longer than a training."""

    def __init__(self, parameters: list[Any], *, fused: bool) -> None:
        self._parameters, self._fused = parameters, fused
        self._moments = [[parameter.new_zeros(parameter.shape) for parameter in parameters] for _ in range(2)]
        self._counts = [parameter.new_zeros(()) for parameter in parameters]

    def step(self) -> None:
        """Move along the gradients, and clear them."""
        import torch
        from torch.optim.adam import adam

        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in self._parameters
        ]
        with torch.no_grad():
            state = (*self._moments, [], self._counts)
            adam(self._parameters, gradients, *state, fused=self._fused, foreach=False, **_ADAM)
        for parameter in self._parameters:
            parameter.grad = None


class _Trainer:
    """Takes the steps that the package's `fit` takes, without its printing and its row-by-row loading."""

    def __init__(self, job: Job, encoding: Encoding, y: Array, is_tuned: bool) -> None:
        import torch
        from pytorch_tabnet.tab_network import TabNet

        self.job = job
        self.steps = 0
        self.X = torch.from_numpy(encoding.transform(job.X).astype(np.float32))
        self.y = torch.from_numpy(y.astype(np.int64) if job.n_classes else y.astype(np.float32)[:, None])
        functional = torch.nn.functional
        self.loss = functional.cross_entropy if job.n_classes else functional.mse_loss
        # The indicators of one category are attended to as one feature.
        groups = np.unique(encoding.sources)[:, None] == encoding.sources
        self.network = TabNet(
            self.X.shape[1],
            max(1, job.n_classes),
            virtual_batch_size=_BATCH if is_tuned else _GHOST_BATCH,
            # At the default of 0.02 the running statistics trail a short training by many epochs.
            momentum=0.3 if is_tuned else 0.02,
            group_attention_matrix=torch.tensor(
                groups / groups.sum(axis=1, keepdims=True), dtype=torch.float32
            ),
        )
        self.parameters = list(self.network.parameters())
        self.optimizer = _Adam(self.parameters, fused=is_tuned)

    def at_defaults(self) -> tuple[str, ...]:
        """100 epochs of whole batches of 1,024 rows, of which a smaller table has none."""
        from torch.utils.data import DataLoader

        per_epoch = len(self.X) // _BATCH
        if per_epoch == 0:
            return (
                f"At its defaults it takes no training step with fewer than {_BATCH:,} rows: it is untrained.",
            )
        epochs = min(_EPOCHS, max(1, _MOST_STEPS // per_epoch)) if self.job.options.budget else _EPOCHS
        positions: Any = range(len(self.X))
        batches = DataLoader(positions, batch_size=_BATCH, shuffle=True, drop_last=True)
        for epoch in range(epochs):
            for batch in batches:
                self._step(batch)
            self.job.progress((epoch + 1) / epochs)
        return (f"Training budget: {epochs} epochs in place of {_EPOCHS}.",) if epochs < _EPOCHS else ()

    def tuned(self) -> tuple[str, ...]:
        """Train in batches sized to the table, stop early on validation rows, and restore the best weights."""
        import torch

        training, validation = map(torch.from_numpy, self._split())
        size = min(_BATCH, max(min(len(training), 32), len(training) // _STEPS_PER_EPOCH))
        per_epoch = len(training) // size
        most = _EPOCHS * per_epoch
        is_capped = self.job.options.budget and most > _MOST_STEPS
        most = _MOST_STEPS if is_capped else most
        self._start_from_the_data()
        between_checks = min(per_epoch, 20)
        best_loss, best_step, best_state = math.inf, 0, None
        while self.steps < most and self.steps - best_step < max(_PATIENT_STEPS, 10 * between_checks):
            if self.steps % per_epoch == 0:
                order = training[torch.randperm(len(training))]
            start = self.steps % per_epoch * size
            self._step(order[start : start + size])
            if self.steps % between_checks == 0:
                loss = self._loss_on(validation)
                if loss < best_loss:
                    best_loss, best_step, best_state = (
                        loss,
                        self.steps,
                        copy.deepcopy(self.network.state_dict()),
                    )
                self.job.progress(self.steps / most)
        if best_state is not None:
            self.network.load_state_dict(best_state)
        if is_capped and self.steps == most:
            return (f"Training budget: it stopped after {most:,} batches of {size:,} rows.",)
        return ()

    def _split(self) -> tuple[Array, Array]:
        everything = np.arange(len(self.X))
        if len(everything) < _FEWEST_ROWS_TO_VALIDATE:
            return everything, everything
        count = min(_MOST_VALIDATION_ROWS, round(len(everything) * _VALIDATION_SHARE))
        validation = sample_rows(self.job, count, "tabnet validation", least=0)
        if folds := folds_of_patients(self.job, everything, round(len(everything) / count)):
            validation = folds[0][1]
        return np.setdiff1d(everything, validation), validation if len(validation) else everything

    def _start_from_the_data(self) -> None:
        """Start the input batch norm at the columns' mean and variance, which it would need hundreds of steps to learn."""
        first = self.network.tabnet.encoder.initial_bn
        first.running_mean.copy_(self.X.mean(dim=0))
        first.running_var.copy_(self.X.var(dim=0))

    def _step(self, batch: Any) -> None:
        import torch

        outputs, entropy = self.network(self.X[batch])
        (self._loss(outputs, batch) - _SPARSITY * entropy).backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1, foreach=True)
        self.optimizer.step()
        self.steps += 1

    def _loss(self, outputs: Any, rows: Any) -> Any:
        if self.job.weights is None:
            return self.loss(outputs, self.y[rows])
        weights = outputs.new_tensor(self.job.weights[rows.numpy()])
        return (self.loss(outputs, self.y[rows], reduction="none") * weights).mean()

    def _loss_on(self, rows: Any) -> float:
        import torch

        self.network.eval()
        with torch.no_grad():
            loss = float(self._loss(self.network(self.X[rows])[0], rows))
        self.network.train()
        return loss


TABNET = Learner(
    title="TabNet",
    fit=_fit,
    family="tabnet",
    describe=lambda options: (
        f"{'standardised inputs and early stopping' if options.tabnet == 'tuned' else 'default settings'}; {FILLED}"
    ),
    extra="tabnet",
    module="pytorch_tabnet.tab_network",
    packages=("torch", "pytorch-tabnet"),
    cost=10,
    citations=(
        "Arik SÖ, Pfister T. TabNet: Attentive interpretable tabular learning. AAAI 2021;35(8):6679–6687. "
        "doi:10.1609/aaai.v35i8.16826",
    ),
)
