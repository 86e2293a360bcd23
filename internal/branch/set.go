package branch

import (
	"runtime"
	"slices"
)

// A Set holds the records of one or more files. Repeated records are added up and stay in
// the order in which they first came, so memory follows the distinct ones. The zero Set is empty.
type Set struct {
	Records []Record
	Samples []Sample
	Events  []string // what was sampled
	// Total sums all counts, mispredictions too. A reader makes sure that it stays within 64 bits.
	Total uint64
	// Own sums the counts of the records and samples that touch the binary.
	Own uint64
	// OtherBuildID is the first build-id that a file named and that is not the binary's.
	OtherBuildID string

	records recordIndex
	samples map[uint64]int // by address: the position in Samples
}

// Add adds a record's counts to the set.
func (s *Set) Add(r Record) { s.add(&r) }

// AddNew is Add for a record that differs from all in the set, and spares the search.
func (s *Set) AddNew(r Record) {
	s.addToTotals(&r)
	s.Records = append(s.Records, r)
	s.records = nil // the next search makes it again
}

// AddAll is Add for each of some records, and much faster if the set is large.
func (s *Set) AddAll(records []Record) {
	for batch := range slices.Chunk(records, batchSize) {
		runtime.KeepAlive(s.records.warm(s.Records, batch))
		for i := range batch {
			s.add(&batch[i])
		}
	}
}

func (s *Set) addToTotals(r *Record) {
	s.Total += r.Count + r.Mispredicted
	if r.IsOwn() {
		s.Own += r.Count
	}
}

func (s *Set) add(r *Record) {
	s.addToTotals(r)
	slot := s.records.slot(s.Records, r)
	if *slot != 0 {
		sum := &s.Records[*slot-1]
		sum.Count += r.Count
		sum.Mispredicted += r.Mispredicted
		return
	}
	if len(s.Records) == cap(s.Records) {
		s.Records = slices.Grow(s.Records, max(len(s.Records), 1024)) // append's own steps copy too often
	}
	s.Records = append(s.Records, *r)
	*slot = uint32(len(s.Records))
}

// AddSample adds a sample's count to the set.
func (s *Set) AddSample(sample Sample) {
	if sample.Count == 0 {
		return
	}
	s.Total += sample.Count
	s.Own += sample.Count
	if i, ok := s.samples[sample.Addr]; ok {
		s.Samples[i].Count += sample.Count
		return
	}
	if s.samples == nil {
		s.samples = map[uint64]int{}
	}
	s.samples[sample.Addr] = len(s.Samples)
	s.Samples = append(s.Samples, sample)
}

// Take adds another set's content, and leaves that set empty.
func (s *Set) Take(other *Set) {
	if len(s.Records)+len(s.Samples)+len(s.Events) == 0 && s.OtherBuildID == "" {
		*s = *other
		*other = Set{}
		return
	}
	s.AddAll(other.Records)
	for _, sample := range other.Samples {
		s.AddSample(sample)
	}
	for _, event := range other.Events {
		s.AddEvent(event)
	}
	*other = Set{}
}

// AddEvent notes the name of an event that was sampled.
func (s *Set) AddEvent(name string) {
	const mostEvents = 64 // they only label a profile, so a damaged file need not fill memory with them
	if len(s.Events) < mostEvents && !slices.Contains(s.Events, name) {
		s.Events = append(s.Events, name)
	}
}

// Sampled reports whether the set has plain samples and no records. Beside records, samples do not count.
func (s *Set) Sampled() bool { return len(s.Records) == 0 && len(s.Samples) > 0 }

// Cluster puts records that go to nearby addresses next to each other. Files come in the
// order of a hash table, in which each look at the code would miss the processor's caches.
// This takes 27% off a check of LLVM's optimiser.
func (s *Set) Cluster() {
	const (
		buckets = 1 << 16
		width   = 1 << 10 // bytes of code
	)
	if len(s.Records) < buckets/8 {
		return
	}
	bucket := func(r *Record) uint64 { return r.To / width % buckets }
	next := make([]int32, buckets+1)
	for i := range s.Records {
		next[bucket(&s.Records[i])+1]++
	}
	for i := range buckets {
		next[i+1] += next[i]
	}
	clustered := make([]Record, len(s.Records))
	for i := range s.Records {
		b := bucket(&s.Records[i])
		clustered[next[b]] = s.Records[i]
		next[b]++
	}
	s.Records = clustered
	s.records = nil
}
