from fairviz.ui.views.simulate import show

show()
