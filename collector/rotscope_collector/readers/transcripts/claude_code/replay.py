"""Walk a transcript's tree from call to call, and rebuild the window of each."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_analyzers.model import Part, TurnInfo
from rotscope_collector.messages.parts import is_from_person
from rotscope_collector.messages.values import as_dict, as_list, as_name, dig
from rotscope_collector.readers.recorder import Recorder, kept_as_evidence
from rotscope_collector.readers.transcripts.claude_code.billing import call_infos
from rotscope_collector.readers.transcripts.claude_code.lines import is_plan
from rotscope_collector.readers.transcripts.claude_code.tree import Node, Tree


def replay(tree: Tree) -> Recorder:
    recorder = Recorder()
    since_call: list[Node] = []
    preamble: list[Part] = []
    infos = call_infos(tree)
    for node in tree.nodes:
        if node.call is None:
            since_call.append(node)
        elif node.call.number > len(recorder.turns):
            info = infos[node.call.number - 1]
            _add_to_window(_new_input_nodes(node, since_call, info, recorder), tree, recorder)
            _replace_preamble(node.call.preamble, preamble, recorder)
            preamble = node.call.preamble
            recorder.record_turn(node.call.output, info)
            since_call = []
    _add_to_window(since_call, tree, recorder)
    return recorder


def _replace_preamble(preamble: list[Part], old: list[Part], recorder: Recorder) -> None:
    """Have the window start with the tools and the system prompt, in place of the old ones."""
    if [block.part for block in recorder.window[: len(preamble)]] != preamble:
        replaced = {*old, *preamble}
        recorder.sync([*preamble, *(b.part for b in recorder.window if b.part not in replaced)])


def _new_input_nodes(
    reply: Node, since_call: list[Node], info: TurnInfo, recorder: Recorder
) -> list[Node]:
    """The lines that a call saw beyond the call that it continues, rewinding to that if need be."""
    chain, node = [], reply.parent
    while node and node.call is None:
        chain.append(node)
        node = node.parent
    previous = node.call if node else None
    number = previous.number if previous else 0
    if number == len(recorder.turns):
        # The tree forks for parallel results too. Only a prompt off the path was taken back.
        on_path = set(chain)
        return [n for n in since_call if n in on_path or not _is_prompt(n)]
    if previous is None and not recorder.window_shrank(info):
        return since_call  # a broken chain, and no new start
    if previous is None and (plans := [p for n in chain for p in n.parts if is_plan(p)]):
        recorder.compact(lambda _: False)  # "clear context and implement the plan"
        return [Node({}, None, parts=[Part("summary", plan.text) for plan in plans])]
    recorder.rewind(number)
    return list(dict.fromkeys([*(previous.results if previous else ()), *reversed(chain)]))


def _is_prompt(node: Node) -> bool:
    is_result = any(part.category == "tool_results" for part in node.parts)
    return (
        node.record.get("type") == "user" and not is_result and any(map(is_from_person, node.parts))
    )


def _add_to_window(nodes: list[Node], tree: Tree, recorder: Recorder) -> None:
    waiting: list[Part] = []
    for node in nodes:
        waiting += node.parts
        match node.record.get("subtype"):
            case "compact_boundary":
                waiting = _compact(
                    set(_preserved_parts(node, tree)), tree.preamble_parts, waiting, recorder
                )
            case "microcompact_boundary":
                ids = as_list(dig(node.record, "microcompactMetadata", "compactedToolIds"))
                recorder.clear_results(set(map(as_name, ids)) - {None})
    # Queued text is written down before the results that it follows in the window.
    recorder.add(sorted(waiting, key=lambda part: part.category != "tool_results"))


def _compact(
    kept: set[Part], preamble: set[Part], waiting: list[Part], recorder: Recorder
) -> list[Part]:
    """Compact the window to the preamble and `kept`; return what stays of the waiting parts.

    A result gains its tool's name in the window, so parts are compared without names.
    """
    recorder.compact(lambda b: b.part in preamble or replace(b.part, name=None) in kept)
    return [p for part in waiting for p in ([part] if part in kept else kept_as_evidence([part]))]


def _preserved_parts(boundary: Node, tree: Tree) -> list[Part]:
    """The parts of the messages that a compaction left as they were."""
    metadata = as_dict(boundary.record.get("compactMetadata"))
    nodes = [tree.find(uuid) for uuid in as_list(dig(metadata, "preservedMessages", "uuids"))]
    head = tree.find(dig(metadata, "preservedSegment", "headUuid"))
    if head and not nodes:
        node = tree.find(dig(metadata, "preservedSegment", "tailUuid"))
        while node:
            nodes.append(node)
            node = None if node is head else node.parent
    parts = (p for n in nodes if n for p in (n.call.output if n.call else n.parts))
    return [replace(part, name=None) for part in parts]
