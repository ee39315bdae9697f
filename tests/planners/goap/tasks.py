"""Seeded planning tasks, in the families that the search is tested and measured on."""

from random import Random

from goalward.planning import Operator, Problem


def chain(length, cost=1):
    steps = [Operator(f"a{at}", [f"T{at}"], [f"T{at + 1}"], cost) for at in range(length)]
    return Problem(steps, ["T0"], [f"T{length}"])


def fan_in(width, cost=1):
    looks = [Operator(f"look{at}", ["Query"], [f"Part{at}"], cost) for at in range(width)]
    join = Operator("join", [f"Part{at}" for at in range(width)], ["Report"], cost)
    return Problem([*looks, join], ["Query"], ["Report"])


def dead_end(width):
    task = fan_in(width)
    locked = Operator("look0", ["Credential"], ["Part0"], 1)
    return Problem([locked, *task.operators[1:]], task.start, task.goal)


def distracted(count):
    task = chain(10, 0.1)
    noise = [Operator(f"noise{at}", ["T0"], [f"N{at}"], 0.1) for at in range(count)]
    return Problem([*noise, *task.operators], task.start, task.goal)


def catalogue(size, seed, price=lambda random: random.randint(1, 20) / 10):
    """Priced steps in six layers, with alternatives and shared steps."""
    random, width = Random(seed), max(3, size // 12)
    layers = [[f"L{n}_{at}" for at in range(width if n else 3)] for n in range(7)]
    steps = []
    for at in range(size):
        # The first steps give each fact a producer.
        layer, slot = divmod(at, width) if at < 6 * width else (random.randrange(6), None)
        inputs = layers[layer] + (layers[layer - 1] if layer and random.random() < 0.3 else [])
        needs = random.sample(inputs, random.randint(1, 3))
        adds = [random.choice(layers[layer + 1]) if slot is None else layers[layer + 1][slot]]
        adds += random.sample(layers[layer + 1], random.random() < 0.3)
        steps.append(Operator(f"a{at}", needs, adds, price(random)))
    random.shuffle(steps)
    return Problem(steps, layers[0], random.sample(layers[6], 2))


def services(size, seed, length=12):
    """Three routes with look-alike services at each stage, among many that can't run."""
    random, steps = Random(seed), []
    for route in range(3):
        known = [["In0", "In1", "In2"]]
        for stage in range(length + route):
            known.append([f"R{route}_{stage}_{at}" for at in range(3)])
            for _ in range(random.randint(2, 5)):
                needs = random.sample(known[-2], 2) + random.sample(random.choice(known[:-1]), 1)
                steps.append((needs, [*known[-1], f"C{random.randrange(size)}"]))
        steps.append((known[-1], ["Out"]))
    while len(steps) < size:
        facts = [f"C{at}" for at in random.sample(range(size), 10)]
        steps.append((facts[:5], facts[5:]))
    random.shuffle(steps)
    operators = [Operator(f"serv{at}", *step, 1) for at, step in enumerate(steps)]
    return Problem(operators, ["In0", "In1", "In2"], ["Out"])


def sessions(parts, seed, systems=("crm", "erp", "bank")):
    """Parts to fetch from systems, of which only one can be logged in to at a time."""
    random, out, steps = Random(seed), ["logged_out"], []
    for system in systems:
        inside = [f"in_{system}"]
        steps.append(Operator(f"login_{system}", out, inside, 0.5, out))
        steps.append(Operator(f"logout_{system}", inside, out, 0.1, inside))
    for at in range(parts):
        earlier = [f"Part{random.randrange(at)}"] if at and random.random() < 0.5 else []
        for system in random.sample(systems, random.choice([1, 1, 2])):
            needs, cost = [f"in_{system}", *earlier], random.randint(1, 10) / 10
            steps.append(Operator(f"get{at}_{system}", needs, [f"Part{at}"], cost))
    return Problem(steps, out, [*out, *(f"Part{at}" for at in range(parts))])


def counter(digits):
    """Counting in binary: the only plan has `2 ** digits - 1` steps."""
    ones = [f"bit{at}" for at in range(digits)]
    steps = [
        Operator(f"set{at}", ones[:at], [bit], 1, ones[:at], [bit]) for at, bit in enumerate(ones)
    ]
    return Problem(steps, [], ones)


def tangle(size, seed, price=lambda random: random.randint(1, 9)):
    """Steps that need and add facts at random, and so supply each other in circles."""
    random, facts = Random(seed), [f"F{at}" for at in range(size // 3)]
    steps = [
        Operator(f"a{at}", random.sample(facts, 2), random.sample(facts, 2), price(random))
        for at in range(size)
    ]
    return Problem(steps, facts[: len(facts) // 5], facts[-4:])


def either(name, needs, outcomes, cost=0):
    """The branches of an action that returns a union."""
    spent = f"spent:{name}"
    return [Operator(name, needs, [fact, spent], cost, forbids=[spent]) for fact in outcomes]


def revision(needs, result, tag=""):
    """Five steps to `result`, with a review that has to be done again after a revision."""
    draft, review, revised = f"Draft{tag}", f"Review{tag}", f"revised{tag}"
    return [
        Operator(f"draft{tag}", needs, [draft]),
        Operator(f"review{tag}", [draft], [review]),
        Operator(f"revise{tag}", [review], [revised], removes=[review], forbids=[revised]),
        Operator(f"publish{tag}", [review, revised], [result]),
    ]


def extended(problem, operators, goal):
    return Problem([*problem.operators, *operators], problem.start, goal)


def rewritten(problem, rewrite):
    """The problem with each operator replaced by the list that `rewrite` gives for it."""
    operators = [new for operator in problem.operators for new in rewrite(operator)]
    return Problem(operators, problem.start, problem.goal)


def disguised(problem, seed):
    """The same task, with its operators shuffled and its facts renamed."""
    random, names = Random(seed), {}

    def renamed(facts):
        return [names.setdefault(fact, f"{random.getrandbits(64):x}") for fact in sorted(facts)]

    def disguise(old):
        needs, adds, *rest = map(renamed, (old.needs, old.adds, old.removes, old.forbids))
        return Operator(old.name, needs, adds, old.cost, *rest)

    operators = list(map(disguise, problem.operators))
    random.shuffle(operators)
    return Problem(operators, renamed(problem.start), renamed(problem.goal))
