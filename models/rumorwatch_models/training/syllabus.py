"""What the encoder and its heads are taught: labels, written examples, teachers' answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.folder import Backbone
from rumorwatch_models.labels import STANCES
from rumorwatch_models.sets import abuse, rumor, stance, unlabelled
from rumorwatch_models.sets.labelled import Labelled, sample
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.training.teachers import Lesson


@dataclass(frozen=True)
class Taught:
    examples: list[Example]
    answers: Array  # probabilities, (examples, classes)

    @classmethod
    def of(cls, labelled: Labelled, classes: int = 2) -> "Taught":
        return cls(labelled.examples, np.eye(classes, dtype=np.float32)[labelled.labels])

    def __add__(self, other: "Taught") -> "Taught":
        return Taught(self.examples + other.examples, np.concatenate([self.answers, other.answers]))


@dataclass(frozen=True)
class Syllabus:
    data: DataFolder
    work: Path
    recipe: Recipe

    def answers_file(self, task: str) -> Path:
        return self.work / f"teacher-{task}.npy"

    def stance_lesson(self, backbone: Backbone) -> Lesson:
        data, recipe = self.data, self.recipe
        gold = (stance.gold(data, "train") + stance.gold(data, "dev")).evened()
        gold += stance.written(data, recipe.written // 15)
        pupils = unlabelled.replies(data, recipe.replies)
        return Lesson(backbone, gold, 1.5 * recipe.teacher_epochs, pupils, reads_context=True)

    def abuse_lesson(self, backbone: Backbone) -> Lesson:
        gold, pupils = (
            abuse.offensive(self.data, "train"),
            abuse.pupils(self.data, self.recipe.posts),
        )
        return Lesson(backbone, gold, self.recipe.teacher_epochs, pupils, reads_context=False)

    def stance(self) -> Taught:
        data, recipe = self.data, self.recipe
        labelled = stance.gold(data, "train").evened() + stance.written(data, recipe.written // 5)
        pupils = unlabelled.replies(data, recipe.replies)
        return Taught.of(labelled, len(STANCES)) + self._untested(
            Taught(pupils, self._answers("stance"))
        )

    def abuse(self) -> Taught:
        data, recipe = self.data, self.recipe
        answers, gold = self._answers("abuse"), Taught.of(abuse.offensive(data, "train")).answers
        # The labelled posts come first. Their labels are noisy, so the teacher has half a say.
        answers[: len(gold)] = (answers[: len(gold)] + gold) / 2
        hate = Labelled.of(sample(abuse.hate(data).pairs(), recipe.written // 6))
        certain = Taught.of(abuse.written(data, recipe.written) + hate)
        softened = Taught(certain.examples, 0.94 * certain.answers + 0.03)
        return self._untested(Taught(abuse.pupils(data, recipe.posts), answers) + softened)

    def rumor(self) -> Taught:
        return Taught.of(rumor.split(self.data)[0])

    def checkable(self) -> Taught:
        return Taught.of(rumor.checkable(self.data))

    def _untested(self, taught: Taught) -> Taught:
        kept = [row for row, e in enumerate(taught.examples) if untested(self.data, e.text)]
        return Taught([taught.examples[row] for row in kept], taught.answers[kept])

    def _answers(self, task: str) -> Array:
        return np.asarray(np.load(self.answers_file(task)))
