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
		Name: Jumps, Unit: Count, Worse: Higher, Slack: percent(10), AddedByUpdate: true, StandsInFor: Instructions,
		Meaning: "conditional jumps that the run executed; gated where the trace does not give its instructions",
	},
	{
		// A loop may close with a conditional jump or an unconditional one, at the same cost. Only the
		// first is counted here, so an edit that made a program cheaper has raised this by 23%.
		Name: TakenJumps, Unit: Count, Worse: Higher, Slack: percent(30), AddedByUpdate: true, StandsInFor: TakenBranches,
		Meaning: "conditional jumps that the run took; gated where the trace does not give its taken branches",
	},
	{
		Name: HotLines, Unit: Count, Worse: Higher, Slack: percent(10), Watch: true, AddedByUpdate: true,
		Meaning: "the fewest 64-byte lines of code that hold 99% of the executed instructions",
	},
}

// Costs are a function's figures in the cost family. A Pin trace gives only the jumps.
type Costs struct {
	Instructions, TakenBranches float64
	Jumps, TakenJumps           float64
	// Calls is how often other functions called it or jumped to its start. A golden does not keep it.
	Calls float64
}

// A Currency is one way of counting what a run costs: a metric, and its part in each function.
type Currency struct {
	Metric string
	// Verb and Noun word it, as in "the run executes 5 M instructions".
	Verb, Noun string
	Column
}

// Currencies lists the costs that are known for each function, the most telling first.
var Currencies = []Currency{
	{Instructions, "executes", "instructions", Column{"instructions", Count, func(f *Func) *float64 { return &f.Instructions }}},
	{TakenBranches, "takes", "branches", Column{"taken_branches", Count, func(f *Func) *float64 { return &f.TakenBranches }}},
	{Jumps, "executes", "conditional jumps", Column{"jumps", Count, func(f *Func) *float64 { return &f.Jumps }}},
	{TakenJumps, "takes", "conditional jumps", Column{"taken_jumps", Count, func(f *Func) *float64 { return &f.TakenJumps }}},
}

// CurrencyOf returns the currency that a metric counts in, if it is one.
func CurrencyOf(name string) (Currency, bool) {
	for _, currency := range Currencies {
		if currency.Metric == name {
			return currency, true
		}
	}
	return Currency{}, false
}

func costColumns() []Column {
	columns := []Column{ShareColumn}
	for _, currency := range Currencies {
		columns = append(columns, currency.Column)
	}
	return columns
}
