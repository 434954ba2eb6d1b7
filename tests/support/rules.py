"""Evaluates generated rules with promtool, which has Prometheus's own engine."""
import json
import random
import subprocess

RECORD = "instance:perf_metric_value:rate1m"


def selector(family, /, **labels):
    return family + "{" + ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}"
                                   for key, value in labels.items() if value is not None) + "}"


def run_rule_test(folder, rules, rates, expectations):
    """`rates` maps series to their steady rate. `expectations` maps queries to the value of their
    one series, or to None if they must have none."""
    def case(query, value):
        if value is None:
            return {"expr": query, "eval_time": "2m", "exp_samples": []}
        # promtool compares exactly, so the query does the comparing, and shows a wrong value.
        return {"expr": f"(sum({query}) unless abs(sum({query}) - {value}) <= {abs(value)} * 1e-6 "
                        f"+ 1e-6) or count({query})", "eval_time": "2m",
                "exp_samples": [{"labels": "{}", "value": 1}]}

    (folder / "rules.yaml").write_text(rules)
    (folder / "test.yaml").write_text(json.dumps({
        "rule_files": ["rules.yaml"], "evaluation_interval": "2m",
        "tests": [{"interval": "10s",
                   "input_series": [{"series": series, "values": f"1e12+{rate * 10}x12"}
                                    for series, rate in rates.items()],
                   "promql_expr_test": [case(*item) for item in expectations.items()]}]},
        ensure_ascii=False))
    result = subprocess.run(["promtool", "test", "rules", "test.yaml"], cwd=folder,
                            capture_output=True, text=True)
    assert result.returncode == 0, (result.stdout + result.stderr)[:4000]


def assert_rules_agree(machine, config, counts=()):
    """With `aggregate: system` and these or random counts, the rules give what `explain` does."""
    events = machine.explain(config=config)["events"]
    chance = random.Random(1)
    counts = {**{event["event"]: chance.randrange(10**6, 10**9) for event in events},
              **dict(counts)}
    plan = machine.explain(*(f"--count={name}={count}" for name, count in counts.items()),
                           config=config)
    result = machine.run("rules", config=config)
    assert result.returncode == 0, result.stderr
    rates = {selector("perf_events_total", event=event["event"], job="j", instance="i",
                      pmu=event["pmu"] if event["pmu"].startswith("cpu_") else None):
             counts[event["event"]] for event in events}
    run_rule_test(machine.root, result.stdout, rates, {
        selector(RECORD, metric=item["metric"], pmu=item.get("pmu")): item["value"]
        for item in plan["metrics"] if f"no rule for {item['metric']} (" not in result.stderr})
    return result
