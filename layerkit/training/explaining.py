"""Says which of a model's steps are compiled."""

from layerkit.training.steps import BaseTrainer, compiled_steps


class Explainable(BaseTrainer):
    def explain(self) -> str:
        """Says which steps of `fit`, `evaluate` and `predict` are compiled, and for which batches.

        For a step that runs eagerly, it gives the reason and the line of your code.
        """
        steps = compiled_steps(self)
        trained = [steps._train[1]] if steps._train else []
        return "\n".join(step.explain() for step in (*trained, steps.test, steps.predict))
