from fairviz.ui.views.disparity import show

show()
