package snapshot

import "github.com/pgogate/pgogate/internal/metric"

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
	{metric.Instructions, "executes", "instructions", Column{"instructions", metric.Count, func(f *Row) *float64 { return &f.Instructions }}},
	{metric.TakenBranches, "takes", "branches", Column{"taken_branches", metric.Count, func(f *Row) *float64 { return &f.TakenBranches }}},
	{metric.Jumps, "executes", "conditional jumps", Column{"jumps", metric.Count, func(f *Row) *float64 { return &f.Jumps }}},
	{metric.TakenJumps, "takes", "conditional jumps", Column{"taken_jumps", metric.Count, func(f *Row) *float64 { return &f.TakenJumps }}},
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
