package portable

// borrowLoads spares the copy of each load whose memory does not change while
// its result is alive. Where it can, it spares the whole step.
func (c *compiler) borrowLoads() {
	nextWrite := len(c.drafts)
	nextChange := map[*variable]int{}
	for i := len(c.drafts) - 1; i >= 0; i-- {
		d := &c.drafts[i]
		if d.borrow != nil && d.result.home == nil && c.memoryOutlives(d.result, nextWrite) {
			address, end := d.operands[0].owner(), d.result.end()
			if change, changes := nextChange[address]; c.readsBlocks(d) && (!changes || change > end) {
				d.result.load, address.last = d, max(address.last, end)
			} else {
				d.run, d.name = d.borrow, d.name+" in place"
			}
		}
		switch {
		case d.writes:
			nextWrite = i
		case d.control == repeat:
			nextChange[d.operands[0]] = i
		case d.result != nil:
			nextChange[d.result.owner()] = i
		}
	}
}

// isElided reports whether d is a load that its users do for themselves.
func (d *draft) isElided() bool { return d.result != nil && d.result.load != nil }

// memoryOutlives reports whether the memory that v was loaded from lasts as long as v,
// given the next step that writes. A Store may overlap its source, unlike a Scatter.
func (c *compiler) memoryOutlives(v *variable, nextWrite int) bool {
	return v.end() < nextWrite || v.end() == nextWrite && c.drafts[nextWrite].mayOverlap
}

// readsBlocks reports whether a load is sure to cover all the lanes that steps will read.
func (c *compiler) readsBlocks(load *draft) bool {
	count, fixedCount := c.constantIn(load.operands[1])
	mask, fixedMask := c.constantIn(load.operands[2])
	whole := count == uint64(load.lanes) || count%blockLanes == 0 && !load.result.overread
	return fixedCount && whole && fixedMask && mask != 0 && load.imm == int64(int32(load.imm))
}

// constantIn returns the word of v, if it is a constant.
func (c *compiler) constantIn(v *variable) (word uint64, ok bool) {
	if i := int(v.register / cellBytes); i >= argumentCells && i < len(c.code.constants) {
		return c.code.constants[i].word, true
	}
	return 0, false
}
