"""CrewAI's agents, tasks and crews, in code and in YAML."""

# A mark has to stand on the line of its finding.

import pytest
from framework_support import check, named

CREWAI = """
# an input in the goal, which is sent last
planner = Agent(role="Planner", goal="Plan for {guests}", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="Plan {brief}", expected_output="A menu", agent=planner)])
def plan(guests, brief):
    return crew.kickoff(inputs={"guests": guests, "brief": brief})

# an input that is always the same
planner = Agent(role="Planner at {venue}", goal="Plan", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="Plan {brief}", expected_output="A menu", agent=planner)])
def plan(brief):
    return crew.kickoff(inputs={"venue": "The Mill", "brief": brief})

# a crew that is not seen to start
planner = Agent(role="Planner at {venue}", goal="Plan", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="{venue}" + POLICY, expected_output="A menu", agent=planner)])

# an input at the head of a long task
planner = Agent(role="Planner", goal="Plan", backstory="You plan menus.")
task = Task(description="{brief} " + POLICY, expected_output="A menu", agent=planner)  # <- warning volatile-prefix
def plan(briefs):
    return Crew(agents=[planner], tasks=[task]).kickoff_for_each([{"brief": brief} for brief in briefs])

# the time as an input
planner = Agent(role="Planner", goal="Plan", backstory="At {now}: " + POLICY)  # <- error volatile-prefix
def plan():
    crew = Crew(agents=[planner], tasks=[Task(description="Plan", expected_output="A menu")])
    return crew.kickoff({"now": time.ctime()})

# the date, which is added last
planner = Agent(role="Planner", goal="Plan", backstory=POLICY, inject_date=True)
"""


@pytest.mark.parametrize("source", named(CREWAI))
def test_programs(linted, source):
    check(linted, "from crewai import Agent, Crew, Task\n", source)


CREW = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task
@CrewBase
class Kitchen:
    agents: list
    agents_config = "config/agents.yaml"
    @agent
    def planner(self):
        return Agent(config=self.agents_config["planner"], verbose=True)
    @task
    def menu(self):
        return Task(config=self.tasks_config["menu"])
    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)
"""


@pytest.mark.parametrize(
    "role", ["role: Planner for {booking}  # <- warning volatile-prefix", "role: Planner at {venue}"]
)
def test_a_crew_in_yaml(linted, role):
    backstory = "Plan what the kitchen can cook. " * 400
    files = {
        "kitchen/crew.py": CREW,
        "kitchen/config/agents.yaml": f"planner:\n  {role}\n  goal: Plan\n  backstory: {backstory}\n",
        "kitchen/config/tasks.yaml": "menu:\n  description: Plan {booking}\n  agent: planner\n",
    }
    source = """
def plan(booking):
    return Kitchen().crew().kickoff(inputs={"booking": booking, "venue": "The Mill"})
"""
    check(linted, "from kitchen.crew import Kitchen", source, **files)
