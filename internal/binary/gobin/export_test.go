package gobin

// FitsWithFirstNameInlined gives an inlined function the first name of the table, as Go 1.24
// does, and reports whether the inline trees still fit.
func (p *Program) FitsWithFirstNameInlined() bool {
	for i := range p.count {
		fn := p.function(i)
		if tree, _ := fn.tree(fn.nodeTable(nil)); len(tree) > 0 {
			le.PutUint32(tree[nodeNameAt:], 0)
			return p.treesFit()
		}
	}
	return false
}
