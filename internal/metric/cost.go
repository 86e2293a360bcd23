package metric

// The names of the cost family. All count one binary's own code, without its PLT.
const (
	Instructions  = "cost.instructions"
	TakenBranches = "cost.taken_branches"
	Jumps         = "cost.jumps"
	TakenJumps    = "cost.taken_jumps"
	HotLines      = "cost.hot_lines"
)

var costMetrics = []Def{
	{
		// Healthy commits raise it by up to 2.6%, and a rebuild by under 0.3%.
		Name: Instructions, Unit: Count, Worse: Higher, Slack: percent(4), AddedByUpdate: true,
		Meaning: "instructions that the run executed",
	},
	{
		// Healthy commits raise it by up to 7.7%, and turning block placement off by over 60%.
		Name: TakenBranches, Unit: Count, Worse: Higher, Slack: percent(10), AddedByUpdate: true,
		Meaning: "jumps, calls and returns that the run took",
	},
	{
		// A healthy commit has raised it by 8.3% while the instructions fell.
		Name: Jumps, Unit: Count, Worse: Higher, Slack: percent(10), Remembered: true, AddedByUpdate: true, StandsInFor: Instructions,
		Meaning: "conditional jumps that the run executed; gated where the trace does not give its instructions",
	},
	{
		// A loop may close with a conditional jump or an unconditional one, at the same cost. Only the
		// first is counted here, so an edit that made a program cheaper has raised this by 23%.
		Name: TakenJumps, Unit: Count, Worse: Higher, Slack: percent(30), Remembered: true, AddedByUpdate: true, StandsInFor: TakenBranches,
		Meaning: "conditional jumps that the run took; gated where the trace does not give its taken branches",
	},
	{
		Name: HotLines, Unit: Count, Worse: Higher, Slack: percent(10), Watch: true, Remembered: true, AddedByUpdate: true,
		Meaning: "the fewest 64-byte lines of code that hold 99% of the executed instructions",
	},
}
