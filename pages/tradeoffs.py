from fairviz.ui.views.tradeoffs import show

show()
