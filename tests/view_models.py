"""What the views of sequences should give, as plain loops over lists."""

import itertools


def windows_of(documents, length, stride=None, eos=None):
    """Each window of `documents`, which are lists, with its starts and positions."""
    joined = [
        (value, number, place)
        for number, document in enumerate(documents)
        for place, value in enumerate(document if eos is None else [*document, eos])
    ]
    windows = []
    for at in range(0, len(joined) - length + 1, stride or length):
        window = joined[at : at + length]
        pieces = [list(piece) for _, piece in itertools.groupby(window, lambda item: item[1])]
        windows.append(
            {
                "values": [value for value, _, _ in window],
                "document_starts": [i for i, (_, _, place) in enumerate(window) if place == 0],
                **positions_of([len(piece) for piece in pieces], length),
            }
        )
    return windows


def positions_of(piece_lengths, length):
    padding = [0] * (length - sum(piece_lengths))
    return {
        "position_ids": [i for count in piece_lengths for i in range(count)] + padding,
        "segment_ids": [k + 1 for k, count in enumerate(piece_lengths) for _ in range(count)]
        + padding,
    }


def best_fit_decreasing(lengths, room):
    """The room that is left in each bin."""
    bins = []
    for length in sorted(filter(None, lengths), reverse=True):
        fitting = [i for i, left in enumerate(bins) if left >= length]
        if fitting:
            bins[min(fitting, key=bins.__getitem__)] -= length
        else:
            bins.append(room - length)
    return bins


def steps_of(episodes, offsets):
    """Each episode is a list of steps, and each step a dict."""
    rows = []
    for episode in episodes:
        for step, own in enumerate(episode):
            row = dict(own)
            for name, distances in offsets.items():
                places = [step + distance for distance in distances]
                row[name] = [episode[min(max(at, 0), len(episode) - 1)][name] for at in places]
                row[f"{name}_mask"] = [0 <= at < len(episode) for at in places]
            rows.append(row)
    return rows
