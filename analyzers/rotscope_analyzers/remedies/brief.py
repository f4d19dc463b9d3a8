"""A prompt to restart with: the task, what is done and open, what stands, and what was wrong."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.todos import done_todos, open_todos
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.values import mentions, number_key
from rotscope_analyzers.model import Run
from rotscope_analyzers.remedies.dialogue import Dialogue
from rotscope_analyzers.remedies.excerpts import excerpt, reply_line, without_sentences
from rotscope_analyzers.remedies.exchanges import UserExchange, exchanges_of
from rotscope_analyzers.remedies.must_keep import refuted_beliefs, standing_rules
from rotscope_analyzers.remedies.overview import overview
from rotscope_analyzers.remedies.wording import wording
from rotscope_analyzers.remedies.workspace import Workspace
from rotscope_analyzers.report import Belief, BeliefKind, RunReport
from rotscope_analyzers.settings import ToolSettings

MAX_CHARS = 5_990
# A short conversation may be little more than one long request, which must stay whole.
_SHORT_TURNS, _MAX_CHARS_IF_SHORT = 30, 15_000
_RECENT_TURNS = 20  # an older guess or failure is about finished work
_HEADING_CHARS = 220  # for the headings of the three parts that share what room is left


def brief(run: Run, report: RunReport, tools: ToolSettings, turn: int | None = None) -> str:
    """The brief as of a turn, by default the last. What was refuted later is marked wrong too."""
    return _BriefWriter(run, report, tools, turn).text()


class _BriefWriter:
    def __init__(self, run: Run, report: RunReport, tools: ToolSettings, turn: int | None) -> None:
        self._run, self._report, self._turn = run, report, turn
        self._as_of_turn = len(report.turns) + 1 if turn is None else turn
        self._exchanges = exchanges_of(run, tools, turn) or [UserExchange(1)]
        self._current = self._exchanges[-1]
        self._actions = [action for exchange in self._exchanges for action in exchange.actions]
        self._has_code = any(action.is_command_or_edit for action in self._actions)
        self._workspace = Workspace(run, self._actions, turn)
        requests = (request for exchange in self._exchanges for request in exchange.requests)
        self._words = wording([r.text for r in requests if r.kind == "message"] or [report.task])
        self._refuted = refuted_beliefs(report)
        self._wrong_values = [
            number_key(normalize(b.text)) if b.text[0].isdigit() else normalize(b.text)
            for b in self._refuted
            if b.kind == "value"
        ]
        self._wrong_sentences = [b.text for b in self._refuted if b.kind != "value"]

    def text(self) -> str:
        words = self._words
        rules = standing_rules(self._run, self._report, self._turn)
        lifted = [rule for rule in self._beliefs_in("rule", "lifted") if rule.speaker != "system"]
        is_settled = self._current.answer and self._report.verdict not in ("poisoned", "stuck")
        lists = {
            "open": self._bullets(self._open_items(), 500),
            "rules": self._bullets((rule.in_context for rule in rules), 1800, first=4),
            "lifted": self._bullets((rule.text for rule in lifted), 200),
            "workspace": self._bullets(self._workspace_lines(), 1300) if self._has_code else "",
            "facts": "" if self._has_code else self._bullets(self._facts(), 900),
            "dead_ends": self._bullets(self._dead_ends(), 350),
            "guesses": "" if self._has_code else self._bullets(self._guesses(), 300),
            "refuted": self._bullets(map(self._refutation, self._refuted), 600),
            "now": words["wait" if is_settled else "carry_on"],
        }
        goal = excerpt(
            without_sentences(overview(self._run, self._turn), self._wrong_sentences), 850
        )
        opening = {"overview": goal + self._refuted_note(goal)}
        is_short = len(self._report.turns) <= _SHORT_TURNS
        taken = len(self._join(opening | lists)) + _HEADING_CHARS
        room = (_MAX_CHARS_IF_SHORT if is_short else MAX_CHARS) - taken
        dialogue = Dialogue(self._exchanges, words, self._wrong_sentences, self._refuted_note)
        has_earlier = len(self._exchanges) > 1
        progress = self._progress_section(min(room * 2 // 5, 2_500))
        task = dialogue.task((room - len(progress)) // (3 if has_earlier else 1) - 150)
        if len(task) > room - len(progress):
            task = excerpt(task, room - len(progress))
        earlier = dialogue.earlier(room - len(progress) - len(task))
        spare = room - len(progress) - len(earlier)
        if len(task) < len(fuller := dialogue.task(spare - 150)) <= spare:
            task = fuller
        return self._join(
            opening | {"earlier": earlier, "task": task, "progress": progress} | lists
        )

    def _join(self, sections: dict[str, str]) -> str:
        parts = (f"## {self._words[name]}\n{text}" for name, text in sections.items() if text)
        return "\n\n".join([self._words["opening"], *parts]) + "\n"

    def _progress_section(self, length: int) -> str:
        words, current = self._words, self._current
        done = [] if self._has_code else [a for a in self._actions if a.effect == "write"]
        carried_out = (words["carried_out"].format(a.describe()) for a in done if a.succeeded)
        lines = [self._bullets(carried_out, length // 3)]
        # After long work, the last reply may cover only its last step.
        if len(current.actions) > _RECENT_TURNS and (
            ticked := done_todos(self._actions, current.turn)
        ):
            lines.append(words["ticked"].format(shorten("; ".join(ticked), length // 4)))
        length -= sum(map(len, lines))
        if answer := current.answer:
            # A short last reply is often a footnote to the report before it.
            reports = [reply for reply in current.replies if reply.is_to_user][-2:]
            text = "\n".join(r.text for r in (reports if len(answer.text) < 400 else [answer]))
            text = without_sentences(text, self._wrong_sentences)
            if any(map(str.isalnum, text)):  # else all of it was wrong
                lines += [words["last_reply"], excerpt(text, length) + self._refuted_note(text)]
        elif current.actions:
            said = [reply_line(r.text, length // 5, self._wrong_sentences) for r in current.replies]
            lines += [words["last_words"].format(" → ".join(said[-3:]))] if said else []
            calls = dict.fromkeys(map(self._describe_call, current.actions[-3:]))
            lines.append(words["last_calls"].format(", ".join(calls)))
        return "\n".join(filter(None, lines))

    def _describe_call(self, action: Action) -> str:
        result = "worked" if action.succeeded else "did_not_work" if action.failed else "no_result"
        return self._words[result].format(shorten(action.describe(), 80))

    def _open_items(self) -> list[str]:
        words, current = self._words, self._current
        since = self._exchanges[-2:][0].turn
        todos = [shorten(title, 100) for title in open_todos(self._actions, since)]
        lines = [words["todo"].format(shorten("; ".join(todos), 330))] if todos else []
        if (test := self._workspace.last_test()) and not test.check.passed:
            lines += [] if test.is_outdated else [words["failing"]]
        if (answer := current.answer) is None:
            return [words["unfinished" if current.actions else "not_begun"], *lines]
        if questions := [
            sentence.text for sentence in answer.sentences[-3:] if sentence.is_question
        ]:
            lines.append(words["asked"].format(shorten(" ".join(questions), 200)))
        return lines or [words["nothing_open"]]

    def _workspace_lines(self) -> Iterable[str]:
        """Lines on the working copy, the least needed first: a long list loses its start."""
        words, workspace = self._words, self._workspace
        if workspace.folder:
            yield words["folder"].format(workspace.folder)
        if branch := workspace.branch():
            yield words["branch"].format(branch)
        if files := workspace.changed_files():
            yield words["files"].format(self._files_by_folder(files, 520))
        if commits := workspace.commits():
            yield words["commits"].format("; ".join(shorten(c, 80) for _, c in commits[-3:]))
            if later := workspace.changed_after(commits[-1][0]):
                names = (path.rpartition("/")[2] for path in later)
                yield words["after_commit"].format(shorten(", ".join(names), 120))
        elif files and not workspace.tried_to_commit():
            yield words["no_commit"]
        if test := workspace.last_test():
            result = words[
                ("passed" if test.check.line else "ended") if test.check.passed else "failed"
            ]
            # A pass with no count is the line of whichever package came last.
            is_informative = test.check.line and (test.check.count or not test.check.passed)
            line = f"({shorten(test.check.line, 90)})" if is_informative else ""
            outdated = words["outdated"] if test.is_outdated else ""
            yield " ".join(filter(None, (result.format(test.action.describe()), line, outdated)))
        else:
            yield words["no_tests"]

    def _files_by_folder(self, files: dict[str, bool], length: int) -> str:
        """The latest files that fit in `length` characters, with each folder named once."""
        folders: dict[str, list[str]] = defaultdict(list)
        for path, is_deleted in reversed(files.items()):
            folder, slash, name = path.rpartition("/")
            if path.startswith("../") and path.count("/") > 3:  # another working copy
                *root, name = path.split("/", 3)
                folder = "/".join(root)
            length -= (
                len(name) + 2 + 10 * is_deleted + len(folder) * (folder + slash not in folders)
            )
            if length < 0:
                break
            folders[folder + slash].append(
                self._words["deleted"].format(name) if is_deleted else name
            )
        listed = [
            f"{folder}{{{', '.join(names)}}}" if folder and names[1:] else folder + ", ".join(names)
            for folder, names in sorted(folders.items())
        ]
        rest = len(files) - sum(map(len, folders.values()))
        return ", ".join(listed) + f" {self._words['left_out'].format(rest)}" * bool(rest)

    def _facts(self) -> list[str]:
        return [
            b.text for b in self._beliefs_in("fact", "observed") if not self._refuted_note(b.text)
        ]

    def _dead_ends(self) -> list[str]:
        """What failed. In code most failures are slips, so only repeated ones of this task."""
        if not self._has_code:
            return [b.text for b in self._beliefs_in("dead_end", "tried", "tried again")]
        since = max(self._current.turn, self._as_of_turn - _RECENT_TURNS)
        return [
            b.text
            for b in self._beliefs_in("dead_end", "tried again")
            if b.history[-1].turn >= since
        ]

    def _guesses(self) -> list[str]:
        """The unchecked claims, less table rows and lead-ins to lists, which mean nothing alone."""
        return [
            guess.text + self._words["judged"] * guess.by_judge
            for guess in self._beliefs_in("claim", "assumed", "hardened")
            if guess.state in ("assumed", "hardened")
            and (
                guess.state == "hardened"
                or self._as_of_turn - guess.history[0].turn <= _RECENT_TURNS
            )
            and not (guess.text.startswith("|") or guess.text.rstrip("* ").endswith((":", "：")))
            and not self._refuted_note(guess.text)
        ]

    def _refutation(self, belief: Belief) -> str:
        against = f" ← {shorten(belief.refuted_by, 160)}" if belief.refuted_by else ""
        return shorten(belief.text, 200) + against + self._words["judged"] * belief.by_judge

    def _beliefs_in(self, kind: BeliefKind, *states: str) -> list[Belief]:
        beliefs = self._report.beliefs
        return [b for b in beliefs if b.kind == kind and b.state_at(self._as_of_turn) in states]

    def _refuted_note(self, text: str) -> str:
        """A note to add if the text mentions a refuted value; else ""."""
        is_tainted = any(mentions(value, normalize(text)) for value in self._wrong_values)
        return self._words["tainted"] if is_tainted else ""

    def _bullets(self, lines: Iterable[str], length: int, first: int = 0) -> str:
        """The `first` few and the latest that fit, and how many do not."""
        bullets = [f"- {shorten(line, length - 30)}" for line in dict.fromkeys(lines)]
        opening, rest = bullets[:first], bullets[first:]
        length -= sum(len(bullet) + 1 for bullet in opening)
        kept: list[str] = []
        for bullet in reversed(rest):
            if (length := length - len(bullet) - 1) < 0:
                kept.append(f"- {self._words['left_out'].format(len(rest) - len(kept))}")
                break
            kept.append(bullet)
        return "\n".join([*opening, *reversed(kept)])
