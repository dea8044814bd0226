"""Training and testing a candidate for each subject that needs work."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property

from rumorwatch.adaptation.gathering import Gatherer, task_of
from rumorwatch.adaptation.noticing import Subject, Work
from rumorwatch.store.versions import Learned
from rumorwatch_models.adaptation.domains import FEWEST_POSTS, Domain, Task, load_domains
from rumorwatch_models.adaptation.judging import learn
from rumorwatch_models.adaptation.queue import worth_labelling
from rumorwatch_models.adaptation.reports import Report
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift
from rumorwatch_models.adaptation.teaching import Lesson
from rumorwatch_models.adaptation.topics import refit_topics
from rumorwatch_models.adaptation.version import TOPICS, Adaptation, subject_of
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.targets.catalogue import Catalogue
from rumorwatch_models.targets.head import TargetNetwork
from rumorwatch_models.targets.model import TargetModel

log = logging.getLogger(__name__)

# Beside the sources in what a subject has learned: how many labels they gave.
_LABELS = ""


@dataclass
class Candidate:
    """It starts as the active version, and takes in each part that passes its tests."""

    folder: ModelFolder
    gatherer: Gatherer
    adaptation: Adaptation
    learned: Learned
    # By target id: the numbers of the posts most worth labelling.
    queues: dict[int, list[int]] = field(default_factory=dict)

    @cached_property
    def _shipped(self) -> dict[Task, list[Domain]]:
        return load_domains(self.folder.sources)

    @cached_property
    def _network(self) -> TargetNetwork:
        return TargetModel.load(self.folder).network

    def _set(self, subject: str, shift: Shift | None, learned: dict[str, float]) -> None:
        others = {name: each for name, each in self.adaptation.shifts.items() if name != subject}
        shifts = others | ({subject: shift} if shift else {})
        self.adaptation, self.learned[subject] = replace(self.adaptation, shifts=shifts), learned

    def _lesson(self, subject: Subject, stream: Rows, own: list[Domain]) -> Lesson:
        shipped = self._shipped[task := task_of(subject)]
        if task != "target":
            return Lesson(task, stream, shipped, own, old=shipped)
        same = [domain for domain in shipped if subject_of(domain.target) == subject.name]
        if Catalogue.load(self.folder.catalogue).numbers([subject.target]).any():
            return Lesson(task, stream, [], own, old=same)
        others = [d for name, d in self.gatherer.labelled_targets.items() if name != subject.name]
        unseen = self._network, self.gatherer.named(subject)
        return Lesson(task, stream, shipped + others, own, same, unseen)

    def _learn(self, work: Work, lesson: Lesson, report: Report) -> bool:
        """Says whether the candidate took anything in."""
        name, own = work.subject.name, lesson.own
        shift = learn(lesson, self.adaptation.shifts.get(name), report)
        uses = (source.use for source in report.sources)
        used = [domain for domain, use in zip(own, uses, strict=False) if use == "own"]
        times = sorted((self.gatherer.newest[domain], domain.name) for domain in used)
        learned = {source: at for at, source in times} | {_LABELS: sum(map(len, used))}
        refused = len(used) < len(own) and learned == self.learned.get(name, {_LABELS: 0})
        if refused and not (work.restudy and lesson.learns_without_labels):
            report.passed, report.note = False, "None of the new labels could be used."
        elif shift:
            self._set(name, shift if used or lesson.learns_without_labels else None, learned)
        return report.passed

    def _study_shift(self, work: Work, report: Report) -> None:
        subject, gatherer = work.subject, self.gatherer
        stream, numbers = gatherer.stream(subject)
        own = gatherer.own(subject, before := self.learned.get(subject.name, {}))
        parts = [domain.rows for domain in own] if len(numbers) < FEWEST_POSTS else []
        parts = [stream, *parts] if stream else parts
        kept = [domain for domain in own if not domain.fresh]
        withdrawn = sum(map(len, kept)) < before.get(_LABELS, 0)
        # A few labels on a target, with no posts to hold them in check, would decide every post.
        enough = len(numbers) >= FEWEST_POSTS or sum(map(len, own)) >= (
            FEWEST_POSTS if subject.target else 1
        )
        lesson = self._lesson(subject, Rows.joined(parts), own) if enough else None
        if lesson and (own or lesson.learns_without_labels):
            if not self._learn(work, lesson, report) and withdrawn:
                self._set(subject.name, None, {})
                if kept or lesson.learns_without_labels:
                    self._learn(work, replace(lesson, own=kept), Report(""))
                report.note = f"{report.note} The labels that were withdrawn are dropped.".strip()
        elif withdrawn:
            report.passed, report.note = True, "Its labels were withdrawn, so it is forgotten."
            self._set(subject.name, None, {})
        else:
            report.note = (
                f"It has fewer than {FEWEST_POSTS} distinct posts or labels to learn from."
            )
        if subject.watched and len(numbers) < FEWEST_POSTS:
            work.mark["stream"] = work.mark["stream"] | {"thin": True}
        elif subject.watched and stream:
            labelled = stream.among([each.rows for each in own])
            shift = self.adaptation.shifts.get(subject.name)
            queue = worth_labelling(stream, shift, labelled)
            self.queues[subject.watched] = numbers[queue].tolist()

    def study(self, work: Work) -> Report:
        subject = work.subject
        report = Report(f"target {subject.target}" if subject.target else subject.name, work.why)
        try:
            self._study(work, report)
        except (ArithmeticError, LookupError, ValueError) as error:
            log.exception("Studying %r failed. The other subjects go on.", report.subject)
            report.passed, report.note = False, f"It failed: {type(error).__name__}; see the log."
        return report

    def _study(self, work: Work, report: Report) -> None:
        if (subject := work.subject).name == TOPICS:
            if topics := refit_topics(*self.gatherer.conversation(), report):
                self.adaptation = replace(self.adaptation, topics=topics)
        elif work.mark:
            self._study_shift(work, report)
        else:
            report.passed, report.note = True, "What was learned of it is dropped."
            self._set(subject.name, None, {})
