def judge(pairs):
    def name(h):
        return "contradiction" if "never" in h else "neutral" if "cousin" in h else "entailment"

    return [[{"label": name(h), "score": 0.9}] for _, h in pairs]
